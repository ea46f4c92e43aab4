package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// These edit a node in memory. The caller decides whose cordon it is, and saves it.

// Cordon records the owner with the cordon, so that one patch carries both.
func Cordon(node *corev1.Node, owner string) {
	node.Spec.Unschedulable = true
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, apis.CordonedByAnnotationKey, owner)
}

// Uncordon undoes Cordon.
func Uncordon(node *corev1.Node) {
	node.Spec.Unschedulable = false
	delete(node.Annotations, apis.CordonedByAnnotationKey)
}

// RemoveDriftedTaint undoes a DriftPolicy's softer kind of cordon.
func RemoveDriftedTaint(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == apis.DriftedTaintKey })
}
