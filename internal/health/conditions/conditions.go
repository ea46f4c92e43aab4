// Package conditions finds the conditions that say a node has failed, although it may be Ready.
package conditions

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var builtIn = []v1alpha1.NodeConditionRule{
	// EKS's node monitoring agent.
	{Type: "KernelReady", Status: corev1.ConditionFalse},
	{Type: "ContainerRuntimeReady", Status: corev1.ConditionFalse},
	{Type: "NetworkingReady", Status: corev1.ConditionFalse},
	{Type: "StorageReady", Status: corev1.ConditionFalse},
	{Type: "AcceleratedHardwareReady", Status: corev1.ConditionFalse},
	// node-problem-detector.
	{Type: "KernelDeadlock", Status: corev1.ConditionTrue},
	{Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue},
	{Type: "FrequentKubeletRestart", Status: corev1.ConditionTrue},
	{Type: "FrequentContainerdRestart", Status: corev1.ConditionTrue},
	// Kubernetes.
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionTrue},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionTrue},
	{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue},
}

// Problem is a condition in a bad status.
type Problem struct {
	v1alpha1.NodeConditionRule
	// Reason is the reporter's own, and may be empty.
	Reason string
	Since  time.Time
}

// String returns, for example, "KernelReady is False (SoftLockup)".
func (p Problem) String() string {
	if p.Reason == "" {
		return fmt.Sprintf("%s is %s", p.Type, p.Status)
	}
	return fmt.Sprintf("%s is %s (%s)", p.Type, p.Status, p.Reason)
}

// Problems returns a node's bad conditions, built in or added, oldest first.
// It returns them all, because a stable node excuses only the problem that it shares.
func Problems(node *corev1.Node, added []v1alpha1.NodeConditionRule) []Problem {
	var problems []Problem
	for _, condition := range node.Status.Conditions {
		rule := v1alpha1.NodeConditionRule{Type: condition.Type, Status: condition.Status}
		if !slices.Contains(builtIn, rule) && !slices.Contains(added, rule) {
			continue
		}
		// A condition that was patched in by a script may have no time, and a heartbeat would move for ever.
		since := condition.LastTransitionTime.Time
		if since.Before(node.CreationTimestamp.Time) {
			since = node.CreationTimestamp.Time
		}
		problems = append(problems, Problem{NodeConditionRule: rule, Reason: condition.Reason, Since: since})
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Type, b.Type)) })
	return problems
}
