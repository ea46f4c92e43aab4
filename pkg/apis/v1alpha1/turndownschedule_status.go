package v1alpha1

import (
	"time"

	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionTypeAsleep is true once everything that a TurndownSchedule selects is down. Until then it says what it waits for.
const ConditionTypeAsleep = "Asleep"

// TurndownState is where a schedule is in its day.
type TurndownState string

// The states of a TurndownSchedule, in the order in which it passes through them.
const (
	TurndownStateAwake        TurndownState = "Awake"
	TurndownStateGoingToSleep TurndownState = "GoingToSleep"
	TurndownStateAsleep       TurndownState = "Asleep"
	TurndownStateWaking       TurndownState = "Waking"
)

// TurndownScheduleStatus is a report, and says what to restore. It is written before AWS is changed, and so is a copy
// in the ConfigMap karpenter-lifecycle-turndown, from which a lost status is recovered.
type TurndownScheduleStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready and Asleep.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []status.Condition `json:"conditions,omitempty"`
	// State is Awake, GoingToSleep, Asleep or Waking.
	// +optional
	State TurndownState `json:"state,omitempty"`
	// NextTransition is when the schedule next goes to sleep or wakes.
	// +optional
	NextTransition *TurndownTransition `json:"nextTransition,omitempty"`
	// NodePools are the pools that this schedule has paused.
	// +listType=atomic
	// +optional
	NodePools []string `json:"nodePools,omitempty"`
	// NodeGroups are the groups that are going to sleep, asleep or not yet back.
	// +listType=atomic
	// +optional
	NodeGroups []SleepingNodeGroup `json:"nodeGroups,omitempty"`
	// KeptNodes are the selected nodes that stay up, or in Sleep mode go last.
	// +listType=atomic
	// +optional
	KeptNodes []KeptNode `json:"keptNodes,omitempty"`
	// WakeCommands bring the groups back without the controller.
	// +listType=atomic
	// +optional
	WakeCommands []string `json:"wakeCommands,omitempty"`
	// DrainStartedAt is when spec.drainTimeout began to run.
	// +optional
	DrainStartedAt *metav1.Time `json:"drainStartedAt,omitempty"`
	// HandedOverAt is when a schedule in Sleep mode removed its last nodes, and left the morning to AWS.
	// +optional
	HandedOverAt *metav1.Time `json:"handedOverAt,omitempty"`
	// WokenEarlyUntil is set when the groups came back before their time. The cluster then stays up until that time.
	// +optional
	WokenEarlyUntil *metav1.Time `json:"wokenEarlyUntil,omitempty"`
	// DryRun lists what would go, while spec.dryRun is set.
	// +listType=atomic
	// +optional
	DryRun []TurndownTarget `json:"dryRun,omitempty"`
	// Warnings are things that may surprise, and that do not stop the schedule.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// TurndownTransition is a coming change of state.
type TurndownTransition struct {
	// State is Awake or Asleep.
	State TurndownState `json:"state"`
	// Time is when the change begins.
	Time metav1.Time `json:"time"`
}

// SleepingNodeGroup is what has to be undone to wake one group.
type SleepingNodeGroup struct {
	NodeGroupReference `json:",inline"`
	// Saved is the size that the group wakes to. It is absent until any roll has ended, and for a group that was empty.
	// +optional
	Saved *SavedSize `json:"saved,omitempty"`
	// WakeActionAt is when the scheduled action on the group first fires.
	// +optional
	WakeActionAt *metav1.Time `json:"wakeActionAt,omitempty"`
	// RestoredAt is when the group was seen at its saved size again. Its nodes may still be on their way.
	// +optional
	RestoredAt *metav1.Time `json:"restoredAt,omitempty"`
}

// SavedSize is the daytime size of a group.
type SavedSize struct {
	// +kubebuilder:validation:Minimum=0
	Min int32 `json:"min"`
	// +kubebuilder:validation:Minimum=1
	Max int32 `json:"max"`
	// +kubebuilder:validation:Minimum=1
	Desired int32 `json:"desired"`
}

// KeptNode is a selected node that is not drained.
type KeptNode struct {
	// Name is the Node's name. It is absent for an instance that has not joined.
	// +optional
	Name string `json:"name,omitempty"`
	// InstanceID is the node's EC2 instance.
	InstanceID string `json:"instanceID"`
	// Reason says what it is kept for.
	Reason string `json:"reason"`
}

// TurndownTarget is one NodePool or node group in a dry run.
type TurndownTarget struct {
	// Kind is NodePool, AutoScalingGroup or ManagedNodeGroup.
	Kind string `json:"kind"`
	// Name is the target's name.
	Name string `json:"name"`
	// Remove is how many of its nodes would go.
	Remove int32 `json:"remove"`
	// Keep is how many would stay.
	Keep int32 `json:"keep"`
	// Nodes names those that would go, up to 100.
	// +listType=atomic
	// +optional
	Nodes []string `json:"nodes,omitempty"`
}

// SleepingGroups returns the groups that are going to sleep, asleep or not yet back. Nothing else should change them.
func (s *TurndownSchedule) SleepingGroups() []NodeGroupReference {
	var refs []NodeGroupReference
	for _, group := range s.Status.NodeGroups {
		refs = append(refs, group.NodeGroupReference)
	}
	return refs
}

// NextSleep returns when the schedule next starts to go to sleep. It is zero if that is not its next transition.
func (s *TurndownSchedule) NextSleep() time.Time {
	if next := s.Status.NextTransition; next != nil && next.State == TurndownStateAsleep && !s.Spec.DryRun {
		return next.Time.Time
	}
	return time.Time{}
}
