// Package kube holds the facts about Kubernetes objects that several features need.
package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
)

// The API server refuses a whole status for one time outside these. The second before the first is written as null.
var (
	firstTime = time.Time{}.Add(time.Second)
	// LastTime is also how people write "until further notice".
	LastTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// Stamp is a time as a status holds it: within the years that the API server takes, and with the precision that it
// keeps, so that a status compares equal to its saved self. Zero stays zero.
func Stamp(t time.Time) metav1.Time {
	switch {
	case t.After(LastTime):
		t = LastTime
	case t.Before(firstTime) && !t.IsZero():
		t = firstTime
	}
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
