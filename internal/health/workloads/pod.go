package workloads

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// startGrace is how long past its own allowance a new pod may take before that is a sign of failure.
const startGrace = 2 * time.Minute

type state int

const (
	irrelevant state = iota
	healthy
	// recovered is Ready, but crashed or was unready a short while ago.
	recovered
	starting
	missingInput
	failing
	// ended was evicted or refused by the kubelet a short while ago.
	ended
)

// reading is what one pod shows.
type reading struct {
	pod     *corev1.Pod
	state   state
	symptom v1alpha1.WorkloadSymptom
	// since is when the state began.
	since time.Time
	// overdue is set once a failure has lasted for unreadyFor.
	overdue bool
	ready   bool
	looping bool
	// ranWell is set if the pod was Ready on its node for a good while before it failed.
	ranWell bool
	// slow is set if the pod took, or is taking, longer to become Ready than its probes say.
	slow bool
	// mayBeVolume is set if the pod has no sandbox, which is also all that a missing volume shows.
	mayBeVolume bool
	// changes is when the reading may change by time alone.
	changes time.Time
}

// reader reads pods at one moment.
type reader struct {
	now        time.Time
	unreadyFor time.Duration
	loops      []v1alpha1.CrashLoop
}

func (r reader) read(pod *corev1.Pod, node Node) reading {
	ready := condition(pod, corev1.PodReady)
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return r.readEnded(pod, later(born(pod), ready.LastTransitionTime.Time))
	}
	all := readContainers(pod, r.now)
	var result reading
	switch {
	case all.missingInput:
		result = reading{state: missingInput}
	case all.loop.last != nil:
		result = r.readLoop(pod, node, all.loop, ready)
	case ready.Status == corev1.ConditionTrue:
		result = r.readReady(all, ready.LastTransitionTime.Time)
	default:
		result = r.readUnready(pod, all, later(node.Since, unreadySince(pod, ready)))
		result.ranWell = result.ranWell || ready.LastTransitionTime.Sub(born(pod)) > recent
	}
	result.pod, result.ready = pod, ready.Status == corev1.ConditionTrue
	return result
}

func (r reader) readEnded(pod *corev1.Pod, at time.Time) reading {
	result := reading{pod: pod, state: ended, since: at, changes: at.Add(max(recent, 3*r.unreadyFor))}
	switch pod.Status.Reason {
	case "Evicted":
		result.symptom = v1alpha1.SymptomEvicted
	case "UnexpectedAdmissionError", "SysctlForbidden", "AppArmor", "TopologyAffinityError", "SMTAlignmentError":
		result.symptom = v1alpha1.SymptomRefused
	}
	// Other reasons, such as OutOfcpu and NodeAffinity, are races with the scheduler or with a shutdown.
	if result.symptom == "" || !r.now.Before(result.changes) {
		return reading{}
	}
	return result
}

func (r reader) readReady(all containers, since time.Time) reading {
	var troubled time.Time
	if all.latest.last != nil {
		troubled = later(all.latest.last.FinishedAt.Time, since)
	}
	// A pod that became Ready long after it started has been unready in between.
	if !all.lastStart.IsZero() && since.After(all.allowedUntil.Add(defaultUnreadyFor)) {
		troubled = later(troubled, since)
	}
	// Much later than this is a lapse in readiness, and no start.
	late := since.Sub(all.allowedUntil)
	slow := !all.lastStart.IsZero() && late > startGrace && late < 2*unstatedAllowance
	if until := troubled.Add(recent); r.now.Before(until) {
		return reading{state: recovered, since: since, slow: slow, changes: until}
	}
	return reading{state: healthy, since: since, slow: slow}
}

// readLoop reads a pod that keeps crashing, and may be Ready in between.
func (r reader) readLoop(pod *corev1.Pod, node Node, loop crashes, ready *corev1.PodCondition) reading {
	since := r.loopSince(pod, loop)
	isReady := ready.Status == corev1.ConditionTrue
	if !isReady && loop.count >= 3 && unreadySince(pod, ready).Before(since) {
		since = unreadySince(pod, ready)
	}
	result := reading{state: failing, symptom: loop.symptom(), since: later(since, node.Since), looping: true}
	// A pod that a node cannot run crashes each time after much the same while.
	pulled := condition(pod, corev1.PodReadyToStartContainers).LastTransitionTime.Time
	firstRun := since.Sub(later(later(born(pod), pulled), condition(pod, corev1.PodInitialized).LastTransitionTime.Time))
	result.ranWell = firstRun > min(recent, max(startGrace, 4*loop.lastRun()))
	due := result.since.Add(r.unreadyFor)
	// A container that is running may have crashed for the last time, so only its crashes date the loop.
	if loop.running != nil {
		result.overdue, result.changes = loop.count >= 3 && !loop.last.FinishedAt.Time.Before(due), loop.over()
		return result
	}
	if loop.count < 3 {
		due = later(due, loop.last.FinishedAt.Add(r.unreadyFor))
	}
	result.overdue, result.changes = !r.now.Before(due), due
	return result
}

func (r reader) loopSince(pod *corev1.Pod, loop crashes) time.Time {
	key := podDigest(pod)
	if i := slices.IndexFunc(r.loops, func(known v1alpha1.CrashLoop) bool { return known.Pod == key }); i >= 0 {
		return r.loops[i].Since.Time
	}
	// Nobody saw it begin. If its crashes and their back-offs fill its life, it has always looped.
	const enoughToTell = 6
	if loop.count >= enoughToTell && r.now.Sub(born(pod))/time.Duration(loop.count) <= loop.lastRun()+maxBackOff {
		return born(pod)
	}
	return loop.began()
}

func (r reader) readUnready(pod *corev1.Pod, all containers, since time.Time) reading {
	result := reading{state: failing, symptom: cmp.Or(all.stuck, v1alpha1.SymptomUnready), since: later(since, all.allowedUntil)}
	grace := min(startGrace, r.unreadyFor/2)
	switch {
	case all.latest.last != nil && !all.latest.last.FinishedAt.Time.Before(since.Add(-time.Minute)):
		result.symptom, grace = all.latest.symptom(), 0
	case all.stuck != "":
		grace = 0
	case condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue && len(pod.Spec.ReadinessGates) > 0:
		result.since = later(result.since, all.lastStart.Add(unstatedAllowance))
	case all.lastStart.IsZero() || all.creating:
		result.symptom = v1alpha1.SymptomCannotStart
		if condition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue {
			result.since = later(result.since, since.Add(unstatedAllowance))
		} else {
			result.mayBeVolume = all.lastStart.IsZero() && needsVolume(pod)
		}
	case since.After(all.allowedUntil):
		// It has been Ready, so it is not starting.
		grace, result.ranWell = 0, since.Sub(all.allowedUntil) > startGrace
	default:
		result.slow = true
	}
	if sign := result.since.Add(grace); r.now.Before(sign) {
		return reading{state: starting, changes: sign}
	}
	result.changes = result.since.Add(r.unreadyFor)
	result.overdue = !r.now.Before(result.changes)
	return result
}

// needsVolume reports whether a pod mounts something that may be missing, or attached elsewhere.
func needsVolume(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.Projected != nil {
			// Every pod has the service account's volume, with this ConfigMap in it.
			return slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
				return source.Secret != nil || (source.ConfigMap != nil && source.ConfigMap.Name != "kube-root-ca.crt")
			})
		}
		return volume.EmptyDir == nil && volume.HostPath == nil && volume.DownwardAPI == nil
	})
}

// unreadySince leaves out the time that a pod spent waiting for a node, and in init containers that succeeded.
func unreadySince(pod *corev1.Pod, ready *corev1.PodCondition) time.Time {
	return later(later(born(pod), ready.LastTransitionTime.Time), condition(pod, corev1.PodInitialized).LastTransitionTime.Time)
}

// born is when a pod reached its node.
func born(pod *corev1.Pod) time.Time {
	if pod.Status.StartTime != nil {
		return pod.Status.StartTime.Time
	}
	return later(pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled).LastTransitionTime.Time)
}

var noCondition corev1.PodCondition

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == conditionType {
			return &pod.Status.Conditions[i]
		}
	}
	return &noCondition
}
