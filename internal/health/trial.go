package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Counted returns the failures that count against what is on trial.
func Counted(trial v1alpha1.Trial) []v1alpha1.NodeFailure {
	return lo.Reject(trial.Failures, func(failure v1alpha1.NodeFailure, _ int) bool { return failure.Shared })
}

// Counts reports whether a node's failure counts in a trial.
func Counts(trial v1alpha1.Trial, node Node) bool {
	i := indexOf(trial, node)
	return i >= 0 && !trial.Failures[i].Shared
}

func indexOf(trial v1alpha1.Trial, node Node) int {
	return slices.IndexFunc(trial.Failures, func(failure v1alpha1.NodeFailure) bool { return failure.NodeClaim == node.Name })
}

// Describe gives the number of failures, and the first few.
func Describe(failures []v1alpha1.NodeFailure) string {
	const shown = 3
	examples := lo.Map(lo.Slice(failures, 0, shown), func(failure v1alpha1.NodeFailure, _ int) string {
		return failure.NodeClaim + " " + failure.Reason
	})
	if len(failures) > shown {
		examples = append(examples, "...")
	}
	return fmt.Sprintf("%s failed (%s)", words.Count(len(failures), "node"), strings.Join(examples, ", "))
}
