// Package budgets looks ahead at a NodePool's disruption budgets for drift.
//
// Their schedules are upstream's, whose cron differs from that of our windows: it takes 0 0 1-7 * MON, for one, to mean either day.
package budgets

import (
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/samber/lo"
	"k8s.io/utils/clock"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// maxJoins bounds the work of following one period of a budget into the next. It covers a day of one-minute periods.
const maxJoins = 24 * 60

// Allowed is how many of a number of nodes may drift at once, at a time. An invalid budget, for any reason, allows none.
func Allowed(budgets []karpv1.Budget, nodes int, at time.Time) (int, error) {
	pool := &karpv1.NodePool{Spec: karpv1.NodePoolSpec{Disruption: karpv1.Disruption{Budgets: budgets}}}
	allowed, err := pool.GetAllowedDisruptionsByReason(stoppedClock{now: at}, nodes, karpv1.DisruptionReasonDrifted)
	return lo.Ternary(err == nil, allowed, 0), err
}

// NextBelow returns the first time from now on at which fewer than needed are allowed, or zero if there is none.
func NextBelow(budgets []karpv1.Budget, nodes, needed int, now time.Time) time.Time {
	times := []time.Time{now}
	for _, budget := range budgets {
		if start := nextStart(budget, now); !start.IsZero() {
			times = append(times, start)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	first, _ := lo.Find(times, func(at time.Time) bool {
		allowed, _ := Allowed(budgets, nodes, at)
		return allowed < needed
	})
	return first
}

// NextOpen returns the first time from now on at which a node is allowed, or zero if there is none or that is not known.
func NextOpen(budgets []karpv1.Budget, nodes int, now time.Time) time.Time {
	at := now
	for range maxJoins {
		closed, found := lo.Find(budgets, func(budget karpv1.Budget) bool {
			allowed, _ := Allowed([]karpv1.Budget{budget}, nodes, at)
			return allowed == 0
		})
		if !found {
			return at
		}
		duration := lo.FromPtr(closed.Duration).Duration
		start := nextStart(closed, at.Add(-duration))
		if start.IsZero() {
			break
		}
		at = start.Add(duration)
	}
	return time.Time{}
}

// nextStart is zero for a budget that is always in force, as upstream takes one to be whose schedule is invalid or never comes.
// Upstream exports no such function, so a test compares the results with its own.
func nextStart(budget karpv1.Budget, after time.Time) time.Time {
	schedule, err := cron.ParseStandard(fmt.Sprintf("TZ=UTC %s", lo.FromPtr(budget.Schedule)))
	if err != nil {
		return time.Time{}
	}
	return schedule.Next(after.UTC())
}

// stoppedClock gives upstream's budget code a time.
type stoppedClock struct {
	clock.RealClock
	now time.Time
}

func (c stoppedClock) Now() time.Time { return c.now }
