package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadHealthMode says what follows when workloads fail on a revision.
//
// +kubebuilder:validation:Enum=Enforce;Observe;Disabled
type WorkloadHealthMode string

// The modes of WorkloadHealth.
const (
	WorkloadHealthEnforce  WorkloadHealthMode = "Enforce"
	WorkloadHealthObserve  WorkloadHealthMode = "Observe"
	WorkloadHealthDisabled WorkloadHealthMode = "Disabled"
)

// WorkloadHealth judges a revision by comparing each workload's pods on it with those on stable nodes.
type WorkloadHealth struct {
	// Mode is Enforce to reject a revision on which workloads fail, Observe to only report them, or Disabled.
	// +kubebuilder:default=Enforce
	// +optional
	Mode WorkloadHealthMode `json:"mode,omitempty"`
	// UnreadyFor is how long a pod may fail before it counts, from 1s to 24h.
	// +kubebuilder:default="5m"
	// +optional
	UnreadyFor Duration `json:"unreadyFor,omitempty"`
	// IgnoreNamespaces names namespaces whose pods are not judged.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	// +optional
	IgnoreNamespaces []string `json:"ignoreNamespaces,omitempty"`
}

// NodeConditionRule names a condition that means a node has failed.
type NodeConditionRule struct {
	// Type is the type of the Node's condition.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=316
	Type corev1.NodeConditionType `json:"type"`
	// Status is the status that is bad. Quote it in YAML.
	// +kubebuilder:validation:Enum="True";"False";"Unknown"
	Status corev1.ConditionStatus `json:"status"`
}

// WorkloadMemory is what a trial remembers about workloads that their pods no longer show.
type WorkloadMemory struct {
	// Healthy holds digests of the workload versions that were healthy when last seen on stable nodes.
	// +kubebuilder:validation:MaxLength=6000
	// +optional
	Healthy string `json:"healthy,omitempty"`
	// CrashLoops says when pods on trial began to crash, since a pod records only its last crash.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	CrashLoops []CrashLoop `json:"crashLoops,omitempty"`
}

// CrashLoop is the start of one pod's crashes.
type CrashLoop struct {
	// Pod is a digest of the pod's name and UID.
	Pod string `json:"pod"`
	// Since is when the crashes began.
	Since metav1.Time `json:"since"`
}

// WorkloadReference identifies one version of a workload.
type WorkloadReference struct {
	// Namespace is the namespace of its pods.
	Namespace string `json:"namespace"`
	// Kind is the kind of its controller, or Pod if it has none.
	Kind string `json:"kind"`
	// Name is the name of its controller, or of the pod.
	Name string `json:"name"`
	// Version is the hash of its pod template, or else of its images.
	// +optional
	Version string `json:"version,omitempty"`
}

// WorkloadFailure is the evidence that a workload fails on a node, beside the comparison with stable nodes.
type WorkloadFailure struct {
	// Workload is the workload that fails.
	Workload WorkloadReference `json:"workload"`
	// Pod is the name of the pod that fails.
	Pod string `json:"pod"`
	// Node is the name of the pod's Node.
	Node string `json:"node"`
	// Symptom is OOMKilled, Crashing, CannotStart, Unready, Evicted or Refused.
	Symptom WorkloadSymptom `json:"symptom"`
	// Since is when the pod began to fail.
	Since metav1.Time `json:"since"`
	// Trial counts the workload's pods on the revision that is on trial.
	Trial PodCounts `json:"trial"`
	// Stable counts its pods on stable nodes. With none, it was healthy there until it moved.
	Stable PodCounts `json:"stable"`
}

// PodCounts counts a workload's pods, apart from those that are starting or terminating.
type PodCounts struct {
	// Failing is how many fail. On stable nodes it includes those that have only just recovered.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Failing int32 `json:"failing"`
	// Total is how many there are.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Total int32 `json:"total"`
}

// WorkloadSymptom is how a pod fails.
type WorkloadSymptom string

// The ways in which a pod fails.
const (
	SymptomOOMKilled   WorkloadSymptom = "OOMKilled"
	SymptomCrashing    WorkloadSymptom = "Crashing"
	SymptomCannotStart WorkloadSymptom = "CannotStart"
	SymptomUnready     WorkloadSymptom = "Unready"
	SymptomEvicted     WorkloadSymptom = "Evicted"
	SymptomRefused     WorkloadSymptom = "Refused"
)
