package rollout

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// An image that joined and then failed has instances in service. They are recalled outside windows and budgets.

// Owner is the name under which a binding cordons nodes.
func Owner(binding *v1alpha1.NodeGroupBinding) string { return "NodeGroupBinding/" + binding.Name }

func (g *groupPlan) failedImage(id string) bool {
	return g.rejected(id) && g.plan.rejectionOf(id).FailedInstance != ""
}

func (g *groupPlan) isFailed(m member) bool { return g.failedImage(m.ImageID) }

func (g *groupPlan) failedMembers() []member {
	return g.membersWhere(func(m member) bool { return refreshable(m) && g.isFailed(m) })
}

// recalling reports whether a roll would replace failed instances. A refresh must also be sure to replace no others.
func (g *groupPlan) recalling() bool {
	if len(g.failedMembers()) == 0 {
		return false
	}
	if g.Managed != nil {
		return !g.imageFromEKS() && g.goal == g.status.LastGoodAMI
	}
	return g.canSkipMatching() && !slices.ContainsFunc(g.members, func(m member) bool { return refreshable(m) && g.isFailed(m) == g.onCurrentVersion(m) })
}

// drainableAtStart lets a recall begin with an exhausted budget, because the pods may need the replacement to recover.
// The launch hook, or EKS, still checks before anything is terminated.
func (g *groupPlan) drainableAtStart() *wait {
	if g.recalling() {
		return nil
	}
	return g.drainable()
}

// mayRecall also waits for an EKS update to the failed image to end: pods that exhaust their budget are all that can stop it.
func (g *groupPlan) mayRecall() bool {
	if blocked := g.blocked(); (blocked != nil && blocked.Reason != v1alpha1.NodeGroupRetrying) || g.spec.DryRun || !g.plan.rules.replaces {
		return false
	}
	if g.Managed != nil {
		return !g.imageFromEKS() && !g.rejected(lo.FromPtr(g.status.Roll).AMI)
	}
	return len(g.Suspended(replacementProcesses()...)) == 0
}

// evacuate moves the pods that serve nothing off failed instances, so that their budgets recover. It lifts its cordon
// from an instance that is no longer to be recalled.
func (g *groupPlan) evacuate() {
	if g.Err != nil {
		return
	}
	recalled := func(m member) bool { return g.isFailed(m) && (m.State.Leaving() || (refreshable(m) && g.mayRecall())) }
	var failing map[string][]*corev1.Pod
	if slices.ContainsFunc(g.members, recalled) {
		failing = g.failingPods()
	}
	for _, m := range g.members {
		switch {
		case recalled(m) && len(failing[m.node.Name]) > 0:
			g.do(Action{Kind: Evacuate, InstanceID: m.ID, Node: m.node.Name, Pods: failing[m.node.Name]})
		case !recalled(m) && !m.State.Leaving() && m.node.CordonedBy == Owner(g.plan.observed.Binding):
			g.do(Action{Kind: Uncordon, InstanceID: m.ID, Node: m.node.Name})
		}
	}
}

// failingPods returns those on failed instances that could run elsewhere, by node.
func (g *groupPlan) failingPods() map[string][]*corev1.Pod {
	seen, _ := g.observePods((*groupPlan).isFailed) // While pods cannot be read, none is removed.
	names := workloads.Judge(v1alpha1.WorkloadMemory{}, g.plan.healthRules(), seen, g.now).FailingPods
	pods := map[string][]*corev1.Pod{}
	for _, pod := range seen.Pods {
		if slices.Contains(names[pod.Spec.NodeName], types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}) &&
			!podutils.IsOwnedByDaemonSet(pod) && !podutils.IsOwnedByNode(pod) {
			pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod.DeepCopy())
		}
	}
	return pods
}

// discardFailed names the failed instances to AWS, one at a time, where a refresh would take healthy ones too.
func (g *groupPlan) discardFailed() *wait {
	failed := g.failedMembers()
	if g.Managed != nil || len(failed) == 0 || g.recalling() || !g.mayRecall() || g.rejected(g.status.CurrentAMI) {
		return nil
	}
	// A cordoned node has lost its failing pods, so its budgets are the least likely to hold it.
	next := lo.FindOrElse(failed, failed[0], func(m member) bool { return m.node.CordonedBy != "" })
	whole := func() *wait {
		if g.weightIn(nodegroup.StateInService) < g.Size.Desired || len(g.staying()) < len(g.members) {
			return report.Waiting(v1alpha1.NodeGroupReplacing, "waiting for the group to be at full size before failed instance %s is replaced", next.ID)
		}
		return nil
	}
	if waiting := cmp.Or(whole(), g.awaitHealthy()); waiting != nil {
		return waiting
	}
	if waiting := g.takeTurn(g.awaitTrials, g.otherRefresh, func() *wait { return g.blockerOn(lo.Compact([]string{next.node.Name})...) }); waiting != nil {
		return waiting
	}
	g.do(Action{Kind: Discard, InstanceID: next.ID})
	return report.Waiting(v1alpha1.NodeGroupReplacing, "replacing instance %s, because %s was rejected", next.ID, g.imageText(next.ImageID))
}

// awaitsReplacement keeps the healthy pods of a discarded instance running until they have somewhere to go.
func (g *groupPlan) awaitsReplacement(m member, drain v1alpha1.InstanceDrain) bool {
	serving := lo.SumBy(g.staying(), func(m member) int32 { return lo.Ternary(m.node.Ready, m.Weight, 0) })
	limit := drain.Since.Add(min(g.plan.rules.joinTimeout, g.plan.rules.drainTimeout/2))
	return g.isFailed(m) && serving < g.Size.Desired && g.now.Before(limit)
}
