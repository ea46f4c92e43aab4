// Package workloads judges nodes on trial by the pods on them, against the same workloads on stable nodes.
// It does no I/O, and never changes a pod. designs/health.md gives the reasons for its rules.
package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const defaultUnreadyFor = 5 * time.Minute

// Rules is a WorkloadHealth, parsed and with its defaults.
type Rules struct {
	// Mode is for the caller to act on: Observe gets the same verdict as Enforce, and Disabled an empty one.
	Mode             v1alpha1.WorkloadHealthMode
	UnreadyFor       time.Duration
	IgnoreNamespaces sets.Set[string]
}

// NewRules parses a spec, which may be nil. Beside an error it returns rules with the default unreadyFor.
func NewRules(spec *v1alpha1.WorkloadHealth) (Rules, error) {
	if spec == nil {
		spec = &v1alpha1.WorkloadHealth{}
	}
	rules := Rules{Mode: cmp.Or(spec.Mode, v1alpha1.WorkloadHealthEnforce), UnreadyFor: defaultUnreadyFor, IgnoreNamespaces: sets.New(spec.IgnoreNamespaces...)}
	if spec.UnreadyFor == "" {
		return rules, nil
	}
	unreadyFor, err := spec.UnreadyFor.Parse()
	if err != nil {
		return rules, fmt.Errorf("parsing health.workloads.unreadyFor, %w", err)
	}
	if unreadyFor < time.Second || unreadyFor > 24*time.Hour {
		return rules, fmt.Errorf("health.workloads.unreadyFor is %q, write a duration from 1s to 24h", spec.UnreadyFor)
	}
	rules.UnreadyFor = unreadyFor
	return rules, nil
}

// Side is a node's part in the comparison.
type Side int

// The pods of Other nodes are not read.
const (
	Other Side = iota
	Stable
	Trial
)

// Node is what the judge needs to know of a Node.
type Node struct {
	Side  Side
	Ready bool
	// Since is when Ready last changed. No pod is held to have failed before it.
	Since time.Time
	// Terminating is set once the node is being deleted or reclaimed.
	Terminating bool
}

// Observation is the cluster at one moment.
type Observation struct {
	// Pods may be the cache's own.
	Pods []*corev1.Pod
	// Nodes is keyed by the Node's name. One that is missing is Other.
	Nodes map[string]Node
	// IgnoredNamespaces are those for which OptedOut is true.
	IgnoredNamespaces sets.Set[string]
}

// OptedOut reports whether a Pod or Namespace has ignore-health, as an annotation or a label.
func OptedOut(object metav1.Object) bool {
	return object.GetAnnotations()[apis.IgnoreHealthAnnotationKey] == "true" || object.GetLabels()[apis.IgnoreHealthAnnotationKey] == "true"
}

// Verdict is what the pods say of the nodes on trial. Its lists are sorted, and as long as the trouble is wide.
type Verdict struct {
	// Memory is to be saved, and passed to the next call.
	Memory v1alpha1.WorkloadMemory
	// Failed has one entry for each failed node: its oldest failure.
	Failed []v1alpha1.WorkloadFailure
	// Extent is the greatest among the workloads that have failed a node.
	Extent Extent
	// Suspects show signs of failure that do not count yet. They stop the soak, and further moves.
	Suspects []v1alpha1.WorkloadFailure
	// Starting are the pods of judged workloads that are not Ready yet, and show no sign of failure.
	Starting []StartingPod
	// Unjudged are failing workloads that say nothing of the nodes. They hold nothing.
	Unjudged []Unjudged
	// FailingPods are the pods that fail and serve nothing, by node on trial, whether or not they count.
	// Terminating nodes are included, so that a drain can go on asking.
	FailingPods map[string][]types.NamespacedName
	// Wake is when the verdict may change although no pod does, or zero.
	Wake time.Time
}

// Extent is how much of a workload has failed on trial. The more, the less another node needs to show it.
type Extent int

const (
	// OneLapse is one pod that ran well and then stopped, as a pod that deadlocks does on any node.
	OneLapse Extent = iota + 1
	// SomePods leaves others that are healthy on trial.
	SomePods
	// OnlyPod is the one pod that the workload has on trial.
	OnlyPod
	// EveryPod is all of several.
	EveryPod
)

// StartingPod is a pod on trial that is still within its time to start.
type StartingPod struct {
	Pod     types.NamespacedName
	Node    string
	Created time.Time
}

// StartingBefore returns the starting pods that were created by a time. A stage waits for those from before
// the end of its soak: no more can join them, so a stage that always has some pod starting still passes.
func (v Verdict) StartingBefore(t time.Time) []StartingPod {
	return slices.DeleteFunc(slices.Clone(v.Starting), func(pod StartingPod) bool { return pod.Created.After(t) })
}

// Unjudged is a failing workload that cannot be held against the nodes.
type Unjudged struct {
	Workload v1alpha1.WorkloadReference
	Reason   UnjudgedReason
}

// UnjudgedReason completes a sentence that starts with the workload's name.
type UnjudgedReason string

// The reasons for which a workload is not judged.
const (
	NoHealthyPod UnjudgedReason = "has no healthy pod of this version to compare with"
	MissingInput UnjudgedReason = "is waiting for an image, a ConfigMap, a Secret or a volume"
)

func (u Unjudged) String() string {
	return fmt.Sprintf("%s/%s %s", u.Workload.Namespace, u.Workload.Name, u.Reason)
}

var symptomWords = map[v1alpha1.WorkloadSymptom]string{
	v1alpha1.SymptomCrashing:    "crashing",
	v1alpha1.SymptomCannotStart: "unable to start",
	v1alpha1.SymptomUnready:     "not Ready",
	v1alpha1.SymptomEvicted:     "evicted by the kubelet",
	v1alpha1.SymptomRefused:     "refused by the kubelet",
}

// Describe words a failure's comparison, given the names of the revision on trial and the stable one.
func Describe(failure v1alpha1.WorkloadFailure, trial, stable string) string {
	pods, are := "pods", "are"
	if failure.Trial.Total == 1 {
		pods = "pod"
	}
	if failure.Trial.Failing == 1 {
		are = "is"
	}
	comparison := fmt.Sprintf("%d of %d on %s", failure.Stable.Failing, failure.Stable.Total, stable)
	if failure.Stable.Total == 0 {
		comparison = fmt.Sprintf("it was healthy on %s until it moved", stable)
	}
	return fmt.Sprintf("%d of %d %s of %s/%s %s %s on %s, and %s", failure.Trial.Failing, failure.Trial.Total, pods,
		failure.Workload.Namespace, failure.Workload.Name, are, cmp.Or(symptomWords[failure.Symptom], string(failure.Symptom)), trial, comparison)
}
