package kube

import (
	"slices"
	"time"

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

// Exclude takes a node out of load balancers, and records for whom and since when.
func Exclude(node *corev1.Node, owner string, now time.Time) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, apis.ExcludedByAnnotationKey, owner)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, apis.ExcludedAtAnnotationKey, now.UTC().Format(time.RFC3339))
}

// ExcludedBy returns the owner that was given to Exclude. It is empty if the label is someone else's, or is not there.
func ExcludedBy(node *corev1.Node) string {
	return node.Annotations[apis.ExcludedByAnnotationKey]
}

// Include undoes Exclude.
func Include(node *corev1.Node) {
	delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	delete(node.Annotations, apis.ExcludedByAnnotationKey)
	delete(node.Annotations, apis.ExcludedAtAnnotationKey)
}

// RemoveDriftedTaint undoes a DriftPolicy's softer kind of cordon.
func RemoveDriftedTaint(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == apis.DriftedTaintKey })
}
