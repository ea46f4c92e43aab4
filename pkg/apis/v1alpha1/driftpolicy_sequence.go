package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SequenceStatus is where a DriftPolicy's sequence stands.
type SequenceStatus struct {
	// Reason names what the sequence is doing or waiting for.
	// +optional
	Reason SequenceReason `json:"reason,omitempty"`
	// Message says whose turn it is, which node or pod it waits for, and until when.
	// +optional
	Message string `json:"message,omitempty"`
	// Turn is absent while the sequence is idle.
	// +optional
	Turn *SequenceTurn `json:"turn,omitempty"`
}

// SequenceReason names what a sequence is doing or waiting for.
type SequenceReason string

const (
	// SequenceIdle means that no drifted node can be replaced now.
	SequenceIdle SequenceReason = "Idle"
	// SequenceReplacing means that the nodes of one value may be replaced.
	SequenceReplacing SequenceReason = "Replacing"
	// SequenceWaitingForNodes means that a node of another value is still on its way out.
	SequenceWaitingForNodes SequenceReason = "WaitingForNodes"
	// SequenceWaitingForPods means that the pods which the turn moved are not Ready yet.
	SequenceWaitingForPods SequenceReason = "WaitingForPods"
	// SequenceReplacementNotReady means that they are still not Ready after sequence.timeout. No other value gets a turn.
	SequenceReplacementNotReady SequenceReason = "ReplacementNotReady"
	// SequencePausing means that the turn is over, and sequence.pause has not passed.
	SequencePausing SequenceReason = "Pausing"
)

// SequenceTurn is the turn of one value of a label. It is saved, and copied to the NodePools, before any of its nodes may go.
type SequenceTurn struct {
	// Label is the key that the sequence had when the turn began.
	// +required
	Label string `json:"label"`
	// Value is empty for the nodes without the label.
	// +optional
	Value string `json:"value,omitempty"`
	// StartedAt is when the turn began.
	// +required
	StartedAt metav1.Time `json:"startedAt"`
	// ProgressedAt is when the latest of its NodeClaims was deleted.
	// +optional
	ProgressedAt *metav1.Time `json:"progressedAt,omitempty"`
	// EndedAt is when it had no more nodes to replace.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`
	// PausedAt is when the pause began.
	// +optional
	PausedAt *metav1.Time `json:"pausedAt,omitempty"`
	// ReadyPods is how many ready pods each workload on its nodes had beforehand, by the start of its controller's UID.
	// +optional
	ReadyPods map[string]int32 `json:"readyPods,omitempty"`
}
