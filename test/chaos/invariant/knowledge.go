package invariant

import (
	"slices"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

// An action is judged by what the controller knew when it decided. How long an edit takes to reach it depends on the
// machine, so that is read from the history. Only the step from a decision to its action is bounded by a time.
const (
	slack = 5 * time.Second
	// delayedSlack covers the SDK's back-off on the two or three calls that one action takes.
	delayedSlack = 20 * time.Second
)

// decision is the period in which an action in Kubernetes can have been decided.
func decision(h *history.History, at time.Time) history.Period {
	period := widen(history.Period{From: at.Add(-slack), To: at}, h.Outages)
	// A decision dies with its controller, whose last write may be recorded a moment after.
	period.From = lo.Latest(period.From, lastRestart(h, at.Add(-time.Second)))
	return period
}

// decisionInAWS is the same for an action that takes calls to AWS.
func decisionInAWS(h *history.History, at time.Time) history.Period {
	period := history.Period{From: at.Add(-slack), To: at}
	if slices.ContainsFunc(h.Delays, func(delay history.Period) bool { return overlap(delay, period) }) {
		period.From = at.Add(-delayedSlack)
	}
	return widen(period, h.Outages)
}

func widen(period history.Period, outages []history.Period) history.Period {
	for _, outage := range slices.Backward(outages) {
		if overlap(outage, period) {
			period.From = lo.Earliest(period.From, outage.From.Add(-slack))
		}
	}
	return period
}

func lastRestart(h *history.History, by time.Time) time.Time {
	restart, _, _ := lo.FindLastIndexOf(h.Restarts, func(at time.Time) bool { return !at.After(by) })
	return restart
}

func overlap(a, b history.Period) bool {
	return !a.From.After(b.To) && (a.To.IsZero() || !a.To.Before(b.From))
}

// versionsDuring returns each version of a log's one object that was current at some moment of a period.
func versionsDuring[T metav1.Object](log history.Log[T], period history.Period) (versions []T) {
	for _, change := range log {
		switch {
		case !change.At.After(period.From):
			versions = []T{change.Object}
		case !change.At.After(period.To):
			versions = append(versions, change.Object)
		}
	}
	return versions
}

// permitted reports whether a spec that the controller can have held during a period allows something at any moment
// of it. A spec is out of date once the status answers a later one, or a controller has started since the edit.
// An object that is created again counts its generations from 1, so they are numbered on from the last one's.
func permitted[T metav1.Object](h *history.History, log history.Log[T], observed func(T) int64, period history.Period, allows func(T, time.Time) bool) bool {
	restart := lastRestart(h, period.From)
	var known, earlier int64
	specs := map[int64]T{}
	for _, change := range log {
		if change.At.After(period.To) {
			break
		}
		generation, answered := earlier+change.Object.GetGeneration(), observed(change.Object)
		specs[generation] = change.Object
		switch {
		case change.At.After(period.From):
		case change.Gone:
			known = generation + 1
		case change.At.Before(restart):
			known = generation
		case answered > 0:
			known = max(known, earlier+answered)
		}
		if change.Gone {
			earlier = generation
		}
	}
	for generation, spec := range specs {
		for at := period.To; generation >= known && !at.Before(period.From); at = at.Add(-100 * time.Millisecond) {
			if allows(spec, at) {
				return true
			}
		}
	}
	return false
}
