package workloads

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// A workload is excused unless its pods fail more than this many times as often on trial as on stable nodes.
const excuseRatio = 5

// An inconclusive failure counts after this many times unreadyFor, an hour by default. Most outages are over by then.
const inconclusiveFactor = 12

// outageSpread is how far apart one outage may reach different pods.
const outageSpread = 3 * time.Minute

// workload is the pods of one workload version, on both sides.
type workload struct {
	reference                    v1alpha1.WorkloadReference
	fingerprint, slowFingerprint string
	// slow is set if a pod on a stable node was slow to start.
	slow bool
	// remembered is set if it was healthy when last seen on stable nodes.
	remembered    bool
	trial, stable v1alpha1.PodCounts
	// stableChanges is the earliest time at which a troubled stable pod may stop being an excuse.
	stableChanges time.Time
	// These are pods on trial.
	failing, starting, ended []reading
	missingInput             bool
}

func (w *workload) addStable(r reading, now time.Time) {
	w.slow = w.slow || (r.slow && r.ready)
	switch r.state {
	case healthy:
		w.stable.Total++
	case recovered, failing, ended:
		w.stable.Total++
		w.stable.Failing++
		w.stableChanges = sooner(w.stableChanges, r.changes, now)
	}
}

func (w *workload) addTrial(r reading) {
	switch r.state {
	case healthy, recovered:
		w.trial.Total++
	case failing:
		w.trial.Total++
		w.trial.Failing++
		w.failing = append(w.failing, r)
	case starting:
		w.starting = append(w.starting, r)
	case ended:
		w.ended = append(w.ended, r)
	case missingInput:
		w.missingInput = true
	}
}

// endedAsFailures treats evictions and refusals as the crashes of a workload: one is nothing, two are a sign,
// and three count if they span unreadyFor.
func endedAsFailures(pods []reading, unreadyFor time.Duration) []reading {
	if len(pods) < 2 {
		return nil
	}
	slices.SortFunc(pods, func(a, b reading) int { return a.since.Compare(b.since) })
	overdue := len(pods) >= 3 && pods[len(pods)-1].since.Sub(pods[0].since) >= unreadyFor
	for i := range pods {
		pods[i].state, pods[i].overdue = failing, overdue
	}
	return pods
}

// allowSlowStarts gives more time to the new pods of a workload that is slow on stable nodes too.
// It returns when the first of them runs out.
func (w *workload) allowSlowStarts(now time.Time) (wake time.Time) {
	w.failing = slices.DeleteFunc(w.failing, func(r reading) bool {
		until := r.since.Add(unstatedAllowance)
		if !w.slow || !r.slow || !now.Before(until) {
			return false
		}
		w.trial.Total--
		w.trial.Failing--
		w.starting, wake = append(w.starting, r), sooner(wake, until, now)
		return true
	})
	return wake
}

func (w *workload) hasBaseline() bool {
	return w.stable.Total > w.stable.Failing || (w.stable.Total == 0 && w.remembered)
}

// shared reports whether the workload fails on stable nodes too, at a comparable rate.
func (w *workload) shared() bool {
	return w.stable.Failing > 0 && excuseRatio*int(w.stable.Failing)*int(w.trial.Total) >= int(w.trial.Failing)*int(w.stable.Total)
}

// widespread tells a failing workload from the odd failing pod that any large one has. Half of its pods are enough.
// So is a tenth, as when one variant of an image is bad, if they are at least three and not all on one node.
func (w *workload) widespread() bool {
	if 2*w.trial.Failing >= w.trial.Total {
		return true
	}
	return w.trial.Failing >= 3 && 10*w.trial.Failing >= w.trial.Total &&
		slices.ContainsFunc(w.failing, func(r reading) bool { return r.pod.Spec.NodeName != w.failing[0].pod.Spec.NodeName })
}

// lapsed reports whether a pod ran well on trial before it failed, as it would in an outage of its database.
// A slow leak of memory looks different.
func (r reading) lapsed() bool {
	return r.ranWell && r.mayBeOutage()
}

func (r reading) mayBeOutage() bool {
	return r.symptom == v1alpha1.SymptomUnready || r.symptom == v1alpha1.SymptomCrashing
}

// inconclusive reports whether the workload has no stable pod left to tell an outage by, and failed at the time of
// a lapse: its own, or another workload's if it had only just moved.
func (w *workload) inconclusive(lapses []time.Time) bool {
	return w.stable.Total == 0 && slices.ContainsFunc(w.failing, func(r reading) bool {
		i, _ := slices.BinarySearchFunc(lapses, r.since.Add(-outageSpread), time.Time.Compare)
		return r.mayBeOutage() && i < len(lapses) && lapses[i].Sub(r.since) <= outageSpread
	})
}

func (w *workload) extent() Extent {
	switch {
	case len(w.failing) == 1 && w.failing[0].lapsed():
		return OneLapse
	case w.trial.Failing < w.trial.Total:
		return SomePods
	case w.trial.Total == 1:
		return OnlyPod
	default:
		return EveryPod
	}
}

func (w *workload) evidence(r reading) v1alpha1.WorkloadFailure {
	return v1alpha1.WorkloadFailure{
		Workload: w.reference, Pod: r.pod.Name, Node: r.pod.Spec.NodeName, Symptom: r.symptom,
		Since: metav1.NewTime(r.since), Trial: w.trial, Stable: w.stable,
	}
}

// sooner returns the earlier of two times, where wake may be unset and t may have passed.
func sooner(wake, t, now time.Time) time.Time {
	if t.After(now) && (wake.IsZero() || t.Before(wake)) {
		return t
	}
	return wake
}
