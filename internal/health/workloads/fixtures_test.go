package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const m = time.Minute

var (
	now         = time.Date(2026, 12, 10, 12, 0, 0, 0, time.UTC)
	defaults, _ = NewRules(nil)
)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

type change func(*corev1.Pod)

// pods returns Ready pods of shop/checkout that are a day old, each on a node of its own, with changes applied.
func pods(n int, nodes string, changes ...change) []corev1.Pod {
	list := make([]corev1.Pod, n)
	for i := range list {
		list[i].Namespace = "shop"
		list[i].Spec = corev1.PodSpec{NodeName: fmt.Sprint(nodes, "-", i), Containers: []corev1.Container{{Name: "app", Image: "app:1"}}}
		for _, apply := range slices.Concat([]change{of("checkout", "abc"), aged(24 * time.Hour)}, changes) {
			apply(&list[i])
		}
	}
	return list
}

func observe(lists ...[]corev1.Pod) Observation {
	seen := Observation{Pods: lo.ToSlicePtr(slices.Concat(lists...)), Nodes: map[string]Node{}}
	for i, pod := range seen.Pods {
		pod.Name = fmt.Sprint("pod-", i)
		for prefix, node := range map[string]Node{
			"tri": {Side: Trial, Ready: true}, "sta": {Side: Stable, Ready: true}, "dow": {Side: Trial},
			"spo": {Side: Trial, Ready: true, Terminating: true}, "bac": {Side: Trial, Ready: true, Since: now.Add(-m)},
		} {
			if len(pod.Spec.NodeName) > 3 && pod.Spec.NodeName[:3] == prefix {
				seen.Nodes[pod.Spec.NodeName] = node
			}
		}
	}
	return seen
}

func owned(kind, name string, labels map[string]string) change {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences, pod.Labels = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}, labels
	}
}

func of(name, hash string) change {
	return owned("ReplicaSet", name+"-"+hash, map[string]string{"pod-template-hash": hash})
}

func aged(d time.Duration) change {
	return func(pod *corev1.Pod) {
		pod.CreationTimestamp = ago(d)
		pod.Status = corev1.PodStatus{
			Phase: corev1.PodRunning, StartTime: new(ago(d)),
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: "True", LastTransitionTime: ago(d)}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "app", State: runningFor(d)}},
		}
	}
}

func runningFor(d time.Duration) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(d)}}
}

func both(changes ...change) change {
	return func(pod *corev1.Pod) {
		for _, apply := range changes {
			apply(pod)
		}
	}
}

func readiness(status corev1.ConditionStatus, d time.Duration) change {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions[0].Status, pod.Status.Conditions[0].LastTransitionTime = status, ago(d)
	}
}

func unready(d time.Duration) change    { return readiness("False", d) }
func neverReady(d time.Duration) change { return both(aged(d), unready(d)) }

func has(conditionType corev1.PodConditionType) change {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: conditionType, Status: "True"})
	}
}

func waiting(reason string) change {
	return func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	}
}

// restarted has the container running again, after a run that ended some time ago.
func restarted(times int32, reason string, ran, ended time.Duration) change {
	return func(pod *corev1.Pod) {
		status := &pod.Status.ContainerStatuses[0]
		status.RestartCount, status.State = times, runningFor(ended)
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: reason, ExitCode: 1, StartedAt: ago(ended + ran), FinishedAt: ago(ended)}
	}
}

func crashing(reason string, d time.Duration) change {
	return both(neverReady(d), restarted(4, reason, time.Second, 20*time.Second), waiting("CrashLoopBackOff"))
}

// asInit moves the container's status to an init container or a sidecar.
func asInit(policy *corev1.ContainerRestartPolicy) change {
	return func(pod *corev1.Pod) {
		pod.Spec.InitContainers = []corev1.Container{{Name: "app", RestartPolicy: policy}}
		pod.Status.InitContainerStatuses = slices.Clone(pod.Status.ContainerStatuses)
		pod.Status.ContainerStatuses = make([]corev1.ContainerStatus, 1)
		waiting("PodInitializing")(pod)
	}
}

func endedBy(reason string, d time.Duration) change {
	return both(neverReady(d), func(pod *corev1.Pod) { pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, reason })
}
