package workloads

import (
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Outcome is what became of the workloads that had a revision rejected.
type Outcome string

const (
	// TooEarly means that Recheck should be asked again.
	TooEarly Outcome = "TooEarly"
	// StillFailing means that they all fail on stable nodes too, so the rejection may be lifted.
	StillFailing Outcome = "StillFailing"
	// Settled means that one recovered, or that the time to tell has passed. The rejection stands.
	Settled Outcome = "Settled"
)

// Recheck says whether the workloads in a rejection's evidence still fail after the rollback. The nodes of the
// rejected revision are Trial in the observation. With TooEarly it returns when to ask again, if no pod changes first.
func Recheck(evidence []v1alpha1.WorkloadFailure, rules Rules, seen Observation, rolledBack, now time.Time) (Outcome, time.Time) {
	if len(evidence) == 0 || rules.Mode == v1alpha1.WorkloadHealthDisabled {
		return Settled, time.Time{}
	}
	// A workload has recovered once it has been Ready for well over the time that it took to fail.
	proof := 3 * rules.UnreadyFor
	limit := rolledBack.Add(time.Hour + proof)
	wake, stillFailing := limit, true
	for _, w := range returned(evidence, rules, seen, rolledBack, now) {
		overdue, proven, changes := tally(w.witnesses(), rolledBack, proof, now)
		if 2*proven > len(w.witnesses()) {
			return Settled, time.Time{}
		}
		stillFailing = stillFailing && overdue > 0 && 2*overdue >= len(w.witnesses())
		wake = sooner(wake, changes, now)
	}
	switch {
	case stillFailing:
		return StillFailing, time.Time{}
	case now.Before(limit):
		return TooEarly, wake
	default:
		return Settled, time.Time{}
	}
}

// accuser is a workload from the evidence, after the rollback.
type accuser struct {
	// moved are its pods that reached stable nodes since, and stayed those that were there before.
	moved, stayed []reading
	// moving is set while a pod has no node, or is still on the rejected revision.
	moving bool
}

// witnesses prefers the pods that moved, because a dependency that is needed only to start spares those that stayed.
func (a *accuser) witnesses() []reading {
	if len(a.moved) > 0 || a.moving {
		return a.moved
	}
	return a.stayed
}

func returned(evidence []v1alpha1.WorkloadFailure, rules Rules, seen Observation, rolledBack, now time.Time) map[v1alpha1.WorkloadReference]*accuser {
	accusers := map[v1alpha1.WorkloadReference]*accuser{}
	for _, failure := range evidence {
		accusers[failure.Workload] = &accuser{}
	}
	r := reader{now: now, unreadyFor: rules.UnreadyFor}
	for _, pod := range seen.Pods {
		reference, ok := identify(pod, rules, seen)
		a, node := accusers[reference], seen.Nodes[pod.Spec.NodeName]
		switch {
		case !ok || a == nil:
		case pod.Spec.NodeName == "" || node.Side == Trial:
			a.moving = true
		case node.Side == Stable && node.Ready && !node.Terminating:
			a.add(r.read(pod, node), rolledBack)
		}
	}
	return accusers
}

func (a *accuser) add(r reading, rolledBack time.Time) {
	switch {
	case r.state == irrelevant:
	case born(r.pod).Before(rolledBack.Truncate(time.Second)):
		a.stayed = append(a.stayed, r)
	default:
		a.moved = append(a.moved, r)
	}
}

func tally(witnesses []reading, rolledBack time.Time, proof time.Duration, now time.Time) (overdue, proven int, changes time.Time) {
	for _, r := range witnesses {
		changes = sooner(changes, r.changes, now)
		// A pod that was evicted or refused has no time left to run.
		if r.overdue || r.state == ended {
			overdue++
		}
		if r.state == healthy || r.state == recovered {
			at := later(r.since, rolledBack).Add(proof)
			changes = sooner(changes, at, now)
			if !now.Before(at) {
				proven++
			}
		}
	}
	return overdue, proven, changes
}
