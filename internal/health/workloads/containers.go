package workloads

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// recent is how long trouble says something of a pod. It outlasts the kubelet's longest back-off.
	recent     = 15 * time.Minute
	maxBackOff = 5 * time.Minute
	// unstatedAllowance is for steps to which a pod gives no limit: an init container, a pull, a readiness gate.
	unstatedAllowance = 15 * time.Minute
)

// crashes is the record of one container's exits.
type crashes struct {
	count int32
	// last is nil if there was none.
	last    *corev1.ContainerStateTerminated
	running *corev1.ContainerStateRunning
}

func crashesOf(status *corev1.ContainerStatus) crashes {
	c := crashes{count: status.RestartCount, last: status.LastTerminationState.Terminated, running: status.State.Running}
	if status.State.Terminated != nil {
		c.last = status.State.Terminated
	}
	// The kubelet counts a crash only when it restarts the container.
	if c.last != nil && c.running == nil {
		c.count++
	}
	return c
}

// began is when the last run began. A container that could not be started has the epoch there.
func (c crashes) began() time.Time {
	if c.last.StartedAt.Unix() <= 0 {
		return c.last.FinishedAt.Time
	}
	return c.last.StartedAt.Time
}

func (c crashes) lastRun() time.Duration { return c.last.FinishedAt.Sub(c.began()) }

// over is when a running container has outlived its last run by enough to have left its loop.
func (c crashes) over() time.Time {
	return c.running.StartedAt.Add(max(2*c.lastRun(), time.Minute))
}

func (c crashes) looping(now time.Time) bool {
	return c.last != nil && c.count >= 2 && c.lastRun() < recent && (c.running == nil || now.Before(c.over()))
}

func (c crashes) symptom() v1alpha1.WorkloadSymptom {
	switch c.last.Reason {
	case "OOMKilled":
		return v1alpha1.SymptomOOMKilled
	case "StartError", "ContainerCannotRun":
		return v1alpha1.SymptomCannotStart
	default:
		return v1alpha1.SymptomCrashing
	}
}

// containers sums up a pod's containers, init containers and sidecars.
type containers struct {
	// loop is the looping container with the most crashes, and latest the one that crashed last.
	loop, latest crashes
	// allowedUntil is when the last running container will have had its time to start.
	allowedUntil time.Time
	lastStart    time.Time
	// stuck is set if a container is waiting after an error, and says which.
	stuck        v1alpha1.WorkloadSymptom
	missingInput bool
	creating     bool
}

func readContainers(pod *corev1.Pod, now time.Time) containers {
	var all containers
	for i := range pod.Status.InitContainerStatuses {
		status := &pod.Status.InitContainerStatuses[i]
		spec := named(pod.Spec.InitContainers, status.Name)
		if spec.RestartPolicy != nil && *spec.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			all.add(status, startAllowance(spec), now)
		} else if exit := status.State.Terminated; exit == nil || exit.ExitCode != 0 {
			all.add(status, unstatedAllowance, now)
		}
	}
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		all.add(status, startAllowance(named(pod.Spec.Containers, status.Name)), now)
	}
	return all
}

func (all *containers) add(status *corev1.ContainerStatus, allowance time.Duration, now time.Time) {
	c := crashesOf(status)
	if c.looping(now) && c.count > all.loop.count {
		all.loop = c
	}
	if c.last != nil && (all.latest.last == nil || c.last.FinishedAt.After(all.latest.last.FinishedAt.Time)) {
		all.latest = c
	}
	if c.running != nil {
		all.lastStart = later(all.lastStart, c.running.StartedAt.Time)
		all.allowedUntil = later(all.allowedUntil, c.running.StartedAt.Add(allowance))
	}
	if status.State.Waiting == nil {
		return
	}
	switch status.State.Waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "CreateContainerConfigError":
		all.missingInput = true
	case "ContainerCreating", "PodInitializing", "":
		all.creating = true
	case "CrashLoopBackOff":
		all.stuck = v1alpha1.SymptomCrashing
	default:
		all.stuck = v1alpha1.SymptomCannotStart
	}
}

func named(specs []corev1.Container, name string) *corev1.Container {
	for i := range specs {
		if specs[i].Name == name {
			return &specs[i]
		}
	}
	return &corev1.Container{}
}

// startAllowance is how long a container's own probes give it to start. The API server fills in their defaults.
func startAllowance(spec *corev1.Container) time.Duration {
	var seconds float64
	if probe := spec.StartupProbe; probe != nil {
		seconds = float64(probe.InitialDelaySeconds) + float64(probe.FailureThreshold)*float64(probe.PeriodSeconds)
	}
	if probe := spec.ReadinessProbe; probe != nil {
		seconds = max(seconds, float64(probe.InitialDelaySeconds)) + float64(max(probe.SuccessThreshold-1, 0))*float64(probe.PeriodSeconds)
	}
	// A threshold of two billion is a way to write "no limit", and would overflow.
	return time.Duration(min(seconds, (24*time.Hour).Seconds())) * time.Second
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
