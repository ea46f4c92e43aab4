package report

import (
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
)

// maxMessageRunes keeps a long answer from AWS within what a condition may hold.
const maxMessageRunes = 4096

// Condition returns a condition that gives a wait as its reason.
func Condition[R ~string](conditionType string, isTrue bool, why Wait[R]) metav1.Condition {
	return metav1.Condition{
		Type: conditionType, Status: lo.Ternary(isTrue, metav1.ConditionTrue, metav1.ConditionFalse),
		Reason: string(why.Reason), Message: why.Message,
	}
}

// SetConditions returns a copy of conditions with the updates in it. A transition time changes only with a status.
// operatorpkg's ConditionSet would derive Ready anew whenever another condition was set, and lose its time.
func SetConditions(conditions []status.Condition, generation int64, now time.Time, updates ...metav1.Condition) []status.Condition {
	next := lo.Map(conditions, func(c status.Condition, _ int) metav1.Condition { return metav1.Condition(c) })
	for _, update := range updates {
		update.ObservedGeneration, update.LastTransitionTime = generation, kube.Stamp(now)
		update.Message = lo.Ellipsis(update.Message, maxMessageRunes)
		meta.SetStatusCondition(&next, update)
	}
	return lo.Map(next, func(c metav1.Condition, _ int) status.Condition { return status.Condition(c) })
}
