package workloads

import (
	"slices"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Unplaced returns the pods of healthy workloads that have no node yet, as after an eviction. Judge cannot see them.
// One that has waited for unreadyFor is left out, since it may never fit anywhere.
func Unplaced(memory v1alpha1.WorkloadMemory, rules Rules, seen Observation, now time.Time) []StartingPod {
	var pods []StartingPod
	known := recall(memory)
	for _, pod := range seen.Pods {
		if pod.Spec.NodeName != "" || now.Sub(pod.CreationTimestamp.Time) >= rules.UnreadyFor {
			continue
		}
		reference, judged := identify(pod, rules, seen)
		usual, slow := fingerprints(reference)
		if judged && known[usual]+known[slow] > 0 {
			pods = append(pods, StartingPod{Pod: nameOf(pod), Created: pod.CreationTimestamp.Time})
		}
	}
	slices.SortFunc(pods, func(a, b StartingPod) int { return compareNames(a.Pod, b.Pod) })
	return pods
}
