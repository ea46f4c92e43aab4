package rollout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/release"
)

const (
	reasonNoNodeClasses = "NoNodeClasses"
	maxListed           = 3
	// maxMessage keeps a long error from AWS within what a condition may hold.
	maxMessage = 4096
)

func statusOf(policy *v1alpha1.AMIPolicy, plan policyPlan, clk clock.PassiveClock) v1alpha1.AMIPolicyStatus {
	rollouts := lo.Map(plan.classes, func(class classPlan, _ int) v1alpha1.Rollout { return class.Rollout })
	// A ConditionSet would turn Ready true whenever Progressing changed, and lose the time at which it became false.
	conditions := lo.Map(policy.Status.Conditions, func(c status.Condition, _ int) metav1.Condition { return metav1.Condition(c) })
	for _, condition := range []metav1.Condition{ready(plan, rollouts), progressing(plan, rollouts)} {
		condition.ObservedGeneration, condition.LastTransitionTime = policy.Generation, metav1.NewTime(clk.Now())
		condition.Message = lo.Ellipsis(condition.Message, maxMessage)
		meta.SetStatusCondition(&conditions, condition)
	}
	return v1alpha1.AMIPolicyStatus{
		ObservedGeneration: policy.Generation, NodeClasses: rollouts,
		Conditions: lo.Map(conditions, func(c metav1.Condition, _ int) status.Condition { return status.Condition(c) }),
	}
}

func ready(plan policyPlan, rollouts []v1alpha1.Rollout) metav1.Condition {
	condition := metav1.Condition{Type: status.ConditionReady, Status: metav1.ConditionFalse}
	troubled := lo.Filter(rollouts, func(rollout v1alpha1.Rollout, _ int) bool { return release.Troubled(rollout.Reason) })
	switch {
	case plan.invalid != nil:
		condition.Reason, condition.Message = v1alpha1.ReasonInvalidSpec, plan.invalid.Error()
	case len(plan.conflicts) > 0:
		condition.Reason, condition.Message = v1alpha1.ReasonConflict, list(plan.conflicts)+". Narrow one of the selectors"
	case len(troubled) > 0:
		condition.Reason, condition.Message = string(troubled[0].Reason), describeAll(troubled)
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, status.ConditionReady
	}
	return condition
}

func progressing(plan policyPlan, rollouts []v1alpha1.Rollout) metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.AMIPolicyConditionProgressing, Status: metav1.ConditionFalse}
	if slices.ContainsFunc(rollouts, underWay) {
		condition.Status = metav1.ConditionTrue
	}
	pressing := slices.SortedStableFunc(slices.Values(rollouts), func(a, b v1alpha1.Rollout) int { return urgency(b) - urgency(a) })
	switch {
	case len(plan.unresolved) > 0 && condition.Status == metav1.ConditionFalse:
		condition.Reason = string(v1alpha1.RolloutResolving)
		condition.Message = "Waiting for Karpenter to resolve the status.amis of EC2NodeClass " + list(plan.unresolved)
	case len(pressing) > 0:
		condition.Reason, condition.Message = string(pressing[0].Reason), describeAll(pressing)
	default:
		condition.Reason, condition.Message = reasonNoNodeClasses, "The policy governs no EC2NodeClass; nodeClassSelector matches their labels, not their names"
	}
	return condition
}

func underWay(rollout v1alpha1.Rollout) bool {
	return rollout.Candidate != nil || len(rollout.Waiting) > 0 || (rollout.Stable != nil && rollout.Stable.Nodes < rollout.Nodes)
}

func urgency(rollout v1alpha1.Rollout) int {
	switch {
	case release.Troubled(rollout.Reason):
		return 3
	case underWay(rollout):
		return 2
	case rollout.Reason != v1alpha1.RolloutUpToDate:
		return 1
	}
	return 0
}

func describeAll(rollouts []v1alpha1.Rollout) string {
	return list(lo.Map(rollouts, func(rollout v1alpha1.Rollout, _ int) string { return about(rollout.Name, rollout.Message) }))
}

func about(class, message string) string {
	return fmt.Sprintf("EC2NodeClass %s: %s", class, message)
}

func list(items []string) string {
	if len(items) > maxListed {
		items = append(slices.Clone(items[:maxListed]), fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, "; ")
}
