package invariant

import (
	"slices"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

// Activity counts what the checks had to judge, since a run in which nothing happens breaks no invariant.
func Activity(h *history.History) map[string]int {
	rejections := func(bad bool) int {
		return lo.CountBy(h.Releases, func(release history.Release) bool {
			return release.Bad == bad && onsets(h.AMIPolicies, func(policy *v1alpha1.AMIPolicy) bool { return unhealthy(policy, release.Image) }) > 0
		})
	}
	return lo.Assign(lo.CountValues(h.Strikes), map[string]int{
		"launches":     len(h.Instances),
		"replacements": onsets(h.NodeClaims, queued),
		"requested": onsets(h.NodeClaims, func(c *karpv1.NodeClaim) bool {
			return reasonOf(c, karpv1.ConditionTypeDrifted) == apis.DriftReasonRequested
		}),
		"forced":         forcedByEachPolicy(h),
		"rolls":          len(h.Rolls),
		"bad-rejected":   rejections(true),
		"good-rejected":  rejections(false),
		"group-rejected": min(1, onsets(h.Bindings, func(b *v1alpha1.NodeGroupBinding) bool { return len(b.Status.RejectedAMIs) > 0 })),
		"asleep":         min(1, onsets(h.Schedules, func(s *v1alpha1.TurndownSchedule) bool { return s.Status.State == v1alpha1.TurndownStateAsleep })),
		"restarts":       len(h.Restarts),
	})
}

// forcedByEachPolicy adds up a count that starts again when the policy is replaced.
func forcedByEachPolicy(h *history.History) int {
	last := lo.SliceToMap(h.DriftPolicies, func(c history.Change[*v1alpha1.DriftPolicy]) (types.UID, int) {
		return c.Object.UID, int(c.Object.Status.Forced)
	})
	return lo.Sum(lo.Values(last))
}

func onsets[T metav1.Object](log history.Log[T], holds func(T) bool) int {
	return len(slices.Collect(log.Onsets(holds)))
}
