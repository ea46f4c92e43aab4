package turndown

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// Verb is what a step does.
type Verb string

// Verbs that act on Kubernetes.
const (
	// Pause sets asleep-until on NodePool to Time.
	Pause Verb = "Pause"
	// Resume removes asleep-until from NodePool.
	Resume Verb = "Resume"
	// Cordon makes Node unschedulable.
	Cordon Verb = "Cordon"
	// Uncordon undoes the schedule's cordon of Node.
	Uncordon Verb = "Uncordon"
	// Drain evicts the pods that may leave Node.
	Drain Verb = "Drain"
	// ForceDrain removes the pods of Node, whatever blocks their eviction.
	ForceDrain Verb = "ForceDrain"
	// Vacate is ForceDrain for one of the last nodes. It may end the controller, so it follows the steps before it.
	Vacate Verb = "Vacate"
	// Delete deletes NodeClaim, whose node upstream then drains and terminates.
	Delete Verb = "Delete"
	// Expedite has upstream terminate the deleted NodeClaim by Time, drained or not.
	Expedite Verb = "Expedite"
)

// Verbs that act on AWS.
const (
	// PutWakeAction puts Action on Group.
	PutWakeAction Verb = "PutWakeAction"
	// DeleteWakeAction removes the wake action from Group.
	DeleteWakeAction Verb = "DeleteWakeAction"
	// PutWarmPool sets the warm pool of Group to WarmPool.
	PutWarmPool Verb = "PutWarmPool"
	// Shrink sets Group to Size, which takes only drained nodes.
	Shrink Verb = "Shrink"
	// Remove terminates the drained Instance of Group, without a replacement.
	Remove Verb = "Remove"
	// HandOver sets Group to Size, which takes a node that the controller needs. It must not follow a step that failed.
	HandOver Verb = "HandOver"
	// Restore sets Group to its daytime Size.
	Restore Verb = "Restore"
)

// Step is one change. Its verb says which fields are set.
type Step struct {
	Verb      Verb
	NodePool  *karpv1.NodePool
	NodeClaim *karpv1.NodeClaim
	Node      *corev1.Node
	Time      time.Time

	Group    nodegroup.Group
	Instance string
	Size     nodegroup.Size
	Action   nodegroup.ScheduledAction
	WarmPool v1alpha1.SavedWarmPool
}

// Wakes reports whether the step only brings capacity back. Such a step needs no record, so it is taken even when
// the status cannot be written.
func (s Step) Wakes() bool {
	return s.Verb == Restore || s.Verb == Resume || s.Verb == Uncordon
}

// InAWS reports whether the step acts on a node group.
func (s Step) InAWS() bool { return s.Group.Name != "" }

// Ordered reports whether the step must wait for those before it. The others are independent of each other.
func (s Step) Ordered() bool { return s.InAWS() || s.Verb == Vacate }

// String names the verb and what it acts on.
func (s Step) String() string {
	var target string
	switch {
	case s.NodePool != nil:
		target = s.NodePool.Name
	case s.NodeClaim != nil:
		target = s.NodeClaim.Name
	case s.Node != nil:
		target = s.Node.Name
	case s.Instance != "":
		target = s.Instance
	default:
		target = s.Group.Name
	}
	return string(s.Verb) + " " + target
}
