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

	states = []v1alpha1.TurndownState{
		v1alpha1.TurndownStateAwake, v1alpha1.TurndownStateGoingToSleep, v1alpha1.TurndownStateAsleep, v1alpha1.TurndownStateWaking,
	}
)

// gauges remembers which schedules are waking, so that the time at which each fell due stays put.
type gauges struct {
	waking sets.Set[string]
}

func newGauges() *gauges { return &gauges{waking: sets.New[string]()} }

func (g *gauges) record(name string, plan turndown.Plan, now time.Time) {
	state, next := plan.Status.State, plan.Status.NextTransition
	for _, other := range states {
		stateGauge.WithLabelValues(name, string(other)).Set(lo.Ternary(other == state, 1.0, 0.0))
	}
	nodesGauge.WithLabelValues(name).Set(float64(plan.NodesRemaining))
	if next == nil {
		transitionGauge.DeleteLabelValues(name)
	} else {
		transitionGauge.WithLabelValues(name).Set(float64(next.Time.Unix()))
	}
	switch state {
	case v1alpha1.TurndownStateWaking:
		if !g.waking.Has(name) {
			wakeGauge.WithLabelValues(name).Set(float64(now.Unix()))
		}
		g.waking.Insert(name)
		return
	case v1alpha1.TurndownStateAwake:
		wakeGauge.DeleteLabelValues(name)
	default:
		wakeGauge.WithLabelValues(name).Set(float64(next.Time.Unix()))
	}
	g.waking.Delete(name)
}

func (g *gauges) forget(name string) {
	g.waking.Delete(name)
	for _, gauge := range []*prometheus.GaugeVec{stateGauge, wakeGauge, transitionGauge, nodesGauge} {
		gauge.DeletePartialMatch(prometheus.Labels{scheduleLabel: name})
	}
}
