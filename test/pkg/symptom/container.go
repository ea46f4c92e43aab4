package symptom

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	// relistPeriod is how long the kubelet takes to act on a container's exit.
	relistPeriod = time.Second

	runtimeFailure = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process"
)

// A container is one of a pod's containers, whose status is being moved on to now.
type container struct {
	*corev1.ContainerStatus
	spec corev1.Container
	pod  *corev1.Pod
	now  metav1.Time
}

// suffer takes one step under a rule. The zero rule runs the container.
func (c container) suffer(rule Rule) {
	running := c.State.Running != nil
	switch {
	case rule.Pods == Crash, rule.Pods == JobFailure:
		c.crash(rule.RunsFor, 1, "Error")
	case rule.Pods == OOM:
		c.crash(rule.RunsFor, 137, "OOMKilled")
	case running:
	case rule.Pods == StartError:
		c.failToStart()
	case rule.Pods == CreateError:
		c.wait("CreateContainerError", "failed to create containerd container: failed to mount the root file system: input/output error")
	case rule.Pods == ImagePull:
		c.wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.spec.Image))
	case rule.Pods == ConfigError:
		c.wait("CreateContainerConfigError", `configmap "settings" not found`)
	case !c.endedForGood():
		c.start()
	}
}

// probe sets what the kubelet's probes would find.
func (c container) probe(kind Kind, ready bool) {
	started := c.State.Running != nil
	if wasStarted := c.Started != nil && *c.Started; started && !wasStarted && kind == SlowStart {
		started = c.since(c.State.Running.StartedAt) >= startupAllowance(c.spec.StartupProbe)
	}
	c.Started, c.Ready = &started, started && ready && kind != Unready
}

// startupAllowance is the time until the last attempt of a startup probe, which may still succeed.
func startupAllowance(probe *corev1.Probe) time.Duration {
	if probe == nil {
		return 0
	}
	return time.Duration(probe.InitialDelaySeconds+(cmp.Or(probe.FailureThreshold, 3)-1)*cmp.Or(probe.PeriodSeconds, 10)) * time.Second
}

func (c container) crash(runsFor time.Duration, exitCode int32, reason string) {
	if c.State.Running == nil {
		if !c.mayStart() {
			return
		}
		c.start()
	}
	if c.since(c.State.Running.StartedAt) >= runsFor {
		c.exit(exitCode, reason)
	}
}

func (c container) failToStart() {
	if !c.mayStart() {
		return
	}
	c.start()
	c.exit(128, "StartError")
	c.State.Terminated.StartedAt, c.State.Terminated.Message = metav1.Unix(0, 0), runtimeFailure
	if !c.endedForGood() {
		c.wait("RunContainerError", runtimeFailure)
	}
}

// mayStart reports whether it is time for another attempt, and otherwise shows the back-off. The first restart has none.
func (c container) mayStart() bool {
	last := c.lastExit()
	switch {
	case last == nil:
		return true
	case c.endedForGood(), c.since(last.FinishedAt) < relistPeriod:
		return false
	case c.RestartCount == 0:
		return true
	}
	backOff := min(firstBackOff<<min(c.RestartCount-1, 5), maxBackOff)
	if c.since(last.FinishedAt) >= backOff {
		return true
	}
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)", backOff, c.Name, c.pod.Name, c.pod.Namespace, c.pod.UID))
	return false
}

func (c container) start() {
	if last := c.lastExit(); last != nil {
		c.RestartCount++
		c.LastTerminationState = corev1.ContainerState{Terminated: last}
	}
	c.ContainerID = fmt.Sprintf("containerd://%s-%s-%d", c.pod.UID, c.Name, c.RestartCount)
	c.ImageID = c.spec.Image
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.now}}
}

func (c container) exit(code int32, reason string) {
	c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, StartedAt: c.State.Running.StartedAt, FinishedAt: c.now, ContainerID: c.ContainerID,
	}}
}

func (c container) wait(reason, message string) {
	c.LastTerminationState = corev1.ContainerState{Terminated: c.lastExit()}
	c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (c container) lastExit() *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

func (c container) endedForGood() bool {
	return c.State.Terminated != nil && c.pod.Spec.RestartPolicy == corev1.RestartPolicyNever && !c.isSidecar()
}

func (c container) isSidecar() bool {
	return c.spec.RestartPolicy != nil && *c.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func (c container) since(t metav1.Time) time.Duration { return c.now.Sub(t.Time) }
