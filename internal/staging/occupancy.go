package staging

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// Occupancy is what a node's pods and pool say about replacing it.
type Occupancy struct {
	// Blocked says that Karpenter would not disrupt the node now.
	Blocked bool
	// Workloads names the owners of the pods that would move, and DaemonSets those of the pods that would start afresh.
	Workloads, DaemonSets []string
}

// Add notes one of the node's pods.
func (o *Occupancy) Add(pod *corev1.Pod) {
	name := pod.Namespace + "/Pod/" + pod.Name
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		name = pod.Namespace + "/" + owner.Kind + "/" + owner.Name
	}
	switch {
	case slices.Contains(o.Workloads, name) || slices.Contains(o.DaemonSets, name):
	case podutils.IsOwnedByDaemonSet(pod):
		o.DaemonSets = append(o.DaemonSets, name)
	case podutils.IsReschedulable(pod):
		o.Workloads = append(o.Workloads, name)
	}
}
