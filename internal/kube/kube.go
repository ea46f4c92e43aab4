// Package kube holds the facts about Kubernetes objects that several features need.
package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
)

// LastTime is the latest time that the API server takes.
var LastTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// Stamp has the precision that the API server keeps, so that a status compares equal to its saved self.
func Stamp(t time.Time) metav1.Time {
	return metav1.NewTime(t.Truncate(time.Second))
}

// NodeReady is false for nil.
func NodeReady(node *corev1.Node) bool {
	return node != nil && nodeutils.GetCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}

// PodReady reports the pod's own condition, which can outlast its node.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
