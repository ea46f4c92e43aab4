package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// The reasons of a v1alpha1.NodeFailure.
const (
	failureLaunch      = "LaunchFailed"
	failureNeverJoined = "NeverJoined"
	failureNotReady    = "NotReady"
	failureCondition   = "BadCondition"
	failureWorkload    = "WorkloadFailed"
)

const maxObservedFailures = 10

func (j Judge) failureOf(node Node, shared bool) v1alpha1.NodeFailure {
	failure := v1alpha1.NodeFailure{NodeClaim: node.Name, ImageID: node.ImageID, Shared: shared}
	switch {
	case node.State == NodeUnlaunched:
		failure.Reason, failure.Message = failureLaunch, fmt.Sprintf("NodeClaim %s could not be launched: %s", node.Name, lo.Ellipsis(node.LaunchError, 256))
	case node.Joining():
		failure.Reason, failure.Message = failureNeverJoined, fmt.Sprintf("%s did not join within %s (its boot log: aws ec2 get-console-output --instance-id %s)",
			identify(node), duration.HumanDuration(j.deadline(node).Sub(node.Launched).Round(time.Second)), node.InstanceID)
	case len(node.Problems) > 0:
		failure.Reason, failure.Message = failureCondition, fmt.Sprintf("%s on %s", node.Problems[0], identify(node))
	default:
		failure.Reason, failure.Message = failureNotReady, identify(node)+" went NotReady"
	}
	// Many can be shared, and none of them is shown.
	failure.Message = lo.Ternary(shared, "", failure.Message)
	return failure
}

// WorkloadFailure is the failure of a node on which a workload fails, given the names of the revision on trial and the stable one.
func WorkloadFailure(node Node, evidence v1alpha1.WorkloadFailure, trial, stable string) v1alpha1.NodeFailure {
	evidence.Since = kube.Stamp(evidence.Since.Time)
	return v1alpha1.NodeFailure{
		NodeClaim: node.Name, ImageID: node.ImageID, Reason: failureWorkload, Workload: &evidence,
		Message: fmt.Sprintf("%s (pod %s on %s)", workloads.Describe(evidence, trial, stable), evidence.Pod, identify(node)),
	}
}

func identify(node Node) string {
	if node.Object == nil {
		return fmt.Sprintf("instance %s of NodeClaim %s", node.InstanceID, node.Name)
	}
	return fmt.Sprintf("node %s, instance %s", node.Object.Name, node.InstanceID)
}

// Counted returns the failures that count against what is on trial.
func Counted(trial v1alpha1.Trial) []v1alpha1.NodeFailure {
	return lo.Reject(trial.Failures, func(failure v1alpha1.NodeFailure, _ int) bool { return failure.Shared || failure.Observed })
}

// Counts reports whether a node's failure counts in a trial.
func Counts(trial v1alpha1.Trial, node Node) bool {
	i := indexOf(trial, node)
	return i >= 0 && !trial.Failures[i].Shared && !trial.Failures[i].Observed
}

// FailedWhileReady reports whether a node counts for its workloads or its conditions, which Karpenter would never replace it for.
func FailedWhileReady(trial v1alpha1.Trial, node Node) bool {
	return Counts(trial, node) && slices.Contains([]string{failureWorkload, failureCondition}, trial.Failures[indexOf(trial, node)].Reason)
}

// Add records a failure unless its node has one that counts, or the trial has no room. It reports whether it did.
func Add(trial *v1alpha1.Trial, failure v1alpha1.NodeFailure) bool {
	i := indexOf(*trial, Node{Name: failure.NodeClaim})
	switch {
	case i >= 0 && (failure.Observed || Counts(*trial, Node{Name: failure.NodeClaim})):
		return false
	case i >= 0:
		trial.Failures[i] = failure
	case failure.Observed && len(trial.Failures) >= maxObservedFailures:
		return false
	default:
		trial.Failures = append(trial.Failures, failure)
	}
	return true
}

func indexOf(trial v1alpha1.Trial, node Node) int {
	return slices.IndexFunc(trial.Failures, func(failure v1alpha1.NodeFailure) bool { return failure.NodeClaim == node.Name })
}

// Describe gives the number of failures, and the evidence of the first few.
func Describe(failures []v1alpha1.NodeFailure) string {
	const shown = 2
	evidence := lo.Map(lo.Slice(failures, 0, shown), func(failure v1alpha1.NodeFailure, _ int) string {
		return cmp.Or(failure.Message, fmt.Sprintf("NodeClaim %s is %s", failure.NodeClaim, failure.Reason))
	})
	if len(failures) > shown {
		evidence = append(evidence, fmt.Sprintf("and %d more", len(failures)-shown))
	}
	return fmt.Sprintf("%s failed: %s", words.Count(len(failures), "node"), strings.Join(evidence, "; "))
}
