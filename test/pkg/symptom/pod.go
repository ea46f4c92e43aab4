package symptom

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// evictionPeriod is how often a kubelet looks for a pod to evict. It keeps a workload's new pods from failing in a tight loop.
const evictionPeriod = 10 * time.Second

// Advanced reports whether Advance has written the pod's status, and so must go on doing so to keep its history.
func Advanced(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReadyToStartContainers })
}

// Advance returns a pod with its status one step on, under the last of the rules that is due, or healing if none is.
// The rules all match the pod. Ready is whether its running containers would be Ready but for them.
func Advance(pod *corev1.Pod, rules []Rule, ready bool, now time.Time) *corev1.Pod {
	p := step{pod.DeepCopy(), metav1.NewTime(now.Truncate(time.Second))}
	p.Status.StartTime = cmp.Or(p.Status.StartTime, &p.now)
	rule, _, _ := lo.FindLastIndexOf(rules, func(r Rule) bool {
		return p.now.Sub(p.Status.StartTime.Time) >= cmp.Or(r.After, lo.Ternary(r.Pods == Evicted, evictionPeriod, 0))
	})
	hadStarted := pod.Status.Phase == corev1.PodRunning
	inits, containers := p.containers(pod.Spec.InitContainers, &p.Status.InitContainerStatuses), p.containers(pod.Spec.Containers, &p.Status.ContainerStatuses)

	hasSandbox := hadStarted || rule.Pods != NoNetwork
	incomplete := inits
	if hasSandbox {
		incomplete = initialize(inits, lo.Ternary(hadStarted, Rule{}, rule))
	}
	for _, c := range containers {
		own := lo.Ternary(rule.strikes(c.spec), rule, Rule{})
		if hasSandbox && len(incomplete) == 0 {
			c.suffer(own)
		}
		c.probe(own.Pods, ready)
	}
	p.Status.Phase = phase(incomplete, containers)
	if rule.Pods == Evicted {
		p.evict(slices.Concat(inits, containers))
	}
	p.setConditions(hasSandbox, incomplete, containers)
	return p.Pod
}

// A step is a pod whose status is being moved on to now.
type step struct {
	*corev1.Pod
	now metav1.Time
}

// containers pairs specs with their statuses, which it creates if there are none yet.
func (p step) containers(specs []corev1.Container, statuses *[]corev1.ContainerStatus) []container {
	if len(*statuses) != len(specs) {
		reason := lo.Ternary(len(p.Spec.InitContainers) > 0, "PodInitializing", "ContainerCreating")
		*statuses = lo.Map(specs, func(spec corev1.Container, _ int) corev1.ContainerStatus {
			return corev1.ContainerStatus{
				Name: spec.Name, Image: spec.Image, Started: new(false), State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
			}
		})
	}
	return lo.Map(specs, func(spec corev1.Container, i int) container { return container{&(*statuses)[i], spec, p.Pod, p.now} })
}

// initialize runs init containers in order, and returns those that have not finished.
func initialize(inits []container, rule Rule) []container {
	for i, c := range inits {
		switch {
		case c.Ready:
			continue
		case rule.Pods == InitCrash && rule.strikes(c.spec):
			c.crash(rule.RunsFor, 1, "Error")
			c.probe(InitCrash, false)
			return inits[i:]
		}
		c.start()
		if !c.isSidecar() {
			c.exit(0, "Completed")
		}
		c.Started, c.Ready = new(c.isSidecar()), true
	}
	return nil
}

func phase(incomplete, containers []container) corev1.PodPhase {
	switch {
	case slices.ContainsFunc(incomplete, container.endedForGood), lo.EveryBy(containers, container.endedForGood):
		return corev1.PodFailed
	case slices.ContainsFunc(containers, func(c container) bool { return c.State.Waiting != nil && c.lastExit() == nil }):
		return corev1.PodPending
	}
	return corev1.PodRunning
}

func (p step) evict(containers []container) {
	p.Status.Phase, p.Status.Reason = corev1.PodFailed, "Evicted"
	p.Status.Message = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 52Mi. "
	p.setCondition(corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet, p.Status.Message)
	for _, c := range containers {
		if c.State.Running != nil {
			c.exit(137, "Error")
			c.probe(Evicted, false)
		}
	}
}

func (p step) setConditions(hasSandbox bool, incomplete, containers []container) {
	failed := p.Status.Phase == corev1.PodFailed
	p.setCondition(corev1.PodReadyToStartContainers, hasSandbox && !failed, "", "")
	p.setConditionUnless(corev1.PodInitialized, incomplete, "ContainersNotInitialized", "incomplete")
	unready := lo.Reject(containers, func(c container, _ int) bool { return c.Ready })
	for _, conditionType := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		if failed {
			p.setCondition(conditionType, false, "PodFailed", "")
		} else {
			p.setConditionUnless(conditionType, unready, "ContainersNotReady", "unready")
		}
	}
}

func (p step) setConditionUnless(conditionType corev1.PodConditionType, lacking []container, reason, adjective string) {
	if len(lacking) == 0 {
		p.setCondition(conditionType, true, "", "")
		return
	}
	names := lo.Map(lacking, func(c container, _ int) string { return c.Name })
	p.setCondition(conditionType, false, reason, fmt.Sprintf("containers with %s status: %s", adjective, names))
}

// setCondition moves the transition time only when the status changes.
func (p step) setCondition(conditionType corev1.PodConditionType, holds bool, reason, message string) {
	i := slices.IndexFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	if i < 0 {
		i = len(p.Status.Conditions)
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: conditionType})
	}
	condition := &p.Status.Conditions[i]
	if status := lo.Ternary(holds, corev1.ConditionTrue, corev1.ConditionFalse); condition.Status != status {
		condition.Status, condition.LastTransitionTime = status, p.now
	}
	condition.Reason, condition.Message = reason, message
}
