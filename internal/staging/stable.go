package staging

import (
	"slices"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const maxPrevious = 2

// Promote makes the candidate stable, on probation. What was stable becomes the first to return to.
func Promote(rollout *v1alpha1.Rollout) {
	if rollout.Stable != nil {
		rollout.Previous = slices.Insert(rollout.Previous, 0, *rollout.Stable)
	}
	// Some workloads may have left the stable nodes already, and only the candidate's trial remembers how they were there.
	rollout.Stable, rollout.Candidate, rollout.Probation = new(rollout.Candidate.Release), nil, &v1alpha1.Trial{Workloads: rollout.Candidate.Workloads}
}

// TrimPrevious keeps few revisions to return to. A run of them that never proved themselves does not push out the last one that did.
func TrimPrevious(rollout *v1alpha1.Rollout) {
	for len(rollout.Previous) > maxPrevious {
		drop := len(rollout.Previous) - 1
		if !slices.ContainsFunc(rollout.Previous[:drop], func(previous v1alpha1.Release) bool { return previous.Proven }) {
			drop--
		}
		rollout.Previous = slices.Delete(rollout.Previous, drop, drop+1)
	}
}

// RollBack makes a previous revision stable again, and returns the one that was.
func RollBack(rollout *v1alpha1.Rollout, previous int) v1alpha1.Release {
	from, to := *rollout.Stable, rollout.Previous[previous]
	rollout.Stable, rollout.Probation, rollout.Previous = &to, nil, rollout.Previous[previous+1:]
	if !to.Proven && !from.Proven && len(rollout.Previous) > 0 {
		// It was overtaken before it proved itself, and node groups have taken neither.
		rollout.Probation = &v1alpha1.Trial{}
	} else {
		to.Proven = true
	}
	return from
}
