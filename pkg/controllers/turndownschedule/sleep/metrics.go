package sleep

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/metric"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

const scheduleLabel = "schedule"

var (
	subsystem = metric.Subsystem{Name: "turndown", Labels: []string{scheduleLabel}}

	stateGauge      = subsystem.Gauge("state", "1 for the state that a TurndownSchedule is in, and 0 for the others.", "state")
	wakeGauge       = subsystem.Gauge("wake_timestamp_seconds", "When a TurndownSchedule that is not awake is, or was, due to wake.")
	transitionGauge = subsystem.Gauge("next_transition_timestamp_seconds", "When a TurndownSchedule next starts to sleep or to wake.")
	nodesGauge      = subsystem.Gauge("nodes_remaining", "Nodes that are up in the NodePools and node groups of a TurndownSchedule.")

	nodeHoursCounter = subsystem.Counter("saved_node_hours_total", "Node-hours that a TurndownSchedule has saved. After a restart it carries on from the status.")
	dollarsCounter   = subsystem.Counter("saved_dollars_total", "The estimated price of the node-hours that a TurndownSchedule has saved.")

	states = []v1alpha1.TurndownState{
		v1alpha1.TurndownStateAwake, v1alpha1.TurndownStateGoingToSleep, v1alpha1.TurndownStateAsleep, v1alpha1.TurndownStateWaking,
	}
)

// gauges remembers which schedules are waking, so that the time at which each fell due stays put.
type gauges struct {
	waking sets.Set[string]
	// counted is what the counters of each schedule stand at.
	counted map[string]v1alpha1.SavedAmount
}

func newGauges() *gauges {
	return &gauges{waking: sets.New[string](), counted: map[string]v1alpha1.SavedAmount{}}
}

// count makes the counters follow the status, so that they include the nights on which no controller ran.
func (g *gauges) count(name string, total v1alpha1.SavedAmount) {
	follow := func(counter *prometheus.CounterVec, from, to float64) {
		if to < from {
			counter.DeleteLabelValues(name)
			from = 0
		}
		counter.WithLabelValues(name).Add(to - from)
	}
	follow(nodeHoursCounter, g.counted[name].NodeHours.Float(), total.NodeHours.Float())
	follow(dollarsCounter, g.counted[name].Dollars.Float(), total.Dollars.Float())
	g.counted[name] = total
}

func (g *gauges) record(name string, plan turndown.Plan, now time.Time) {
	state, next := plan.Status.State, plan.Status.NextTransition
	for _, other := range states {
		stateGauge.WithLabelValues(name, string(other)).Set(lo.Ternary(other == state, 1.0, 0.0))
	}
	nodesGauge.WithLabelValues(name).Set(float64(plan.NodesRemaining))
	g.count(name, lo.FromPtr(lo.FromPtr(plan.Status.Savings).Total))
	if next == nil {
		transitionGauge.DeleteLabelValues(name)
	} else {
		transitionGauge.WithLabelValues(name).Set(float64(next.Time.Unix()))
	}
	switch {
	case state == v1alpha1.TurndownStateWaking:
		if !g.waking.Has(name) {
			wakeGauge.WithLabelValues(name).Set(float64(now.Unix()))
		}
		g.waking.Insert(name)
		return
	case state == v1alpha1.TurndownStateAwake || next == nil:
		wakeGauge.DeleteLabelValues(name)
	default:
		wakeGauge.WithLabelValues(name).Set(float64(next.Time.Unix()))
	}
	g.waking.Delete(name)
}

func (g *gauges) forget(name string) {
	g.waking.Delete(name)
	delete(g.counted, name)
	nodeHoursCounter.DeleteLabelValues(name)
	dollarsCounter.DeleteLabelValues(name)
	for _, gauge := range []*prometheus.GaugeVec{stateGauge, wakeGauge, transitionGauge, nodesGauge} {
		gauge.DeletePartialMatch(prometheus.Labels{scheduleLabel: name})
	}
}
