package enforcement

import (
	"github.com/awslabs/operatorpkg/status"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/metric"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var (
	subsystem = metric.Subsystem{Name: "drift_policy", Labels: []string{"policy"}}

	readyGauge      = subsystem.Gauge("ready", "1 if the DriftPolicy is Ready, and otherwise 0.")
	openGauge       = subsystem.Gauge("maintenance_open", "1 while the DriftPolicy lets replacements start, and otherwise 0.")
	nextWindowGauge = subsystem.Gauge("next_window_timestamp_seconds", "When the DriftPolicy's maintenance next opens. Absent if it never closes.")
	nodesGauge      = subsystem.Gauge("nodes", "Nodes of a governed NodePool that are drifted, blocked or cordoned.", "nodepool", "state")
	stoppedGauge    = subsystem.Gauge("force_stopped", "1 while force is stopped in a NodePool because displaced pods did not come back, and otherwise 0.", "nodepool")

	forcedTotal = subsystem.Counter("forced_nodes_total", "Nodes that a DriftPolicy has forced.", "nodepool")
)

func (p *pass) publishMetrics() {
	name, s := p.object.Name, p.object.Status
	readyGauge.WithLabelValues(name).Set(oneIf(p.object.StatusConditions().IsTrue(status.ConditionReady)))
	openGauge.WithLabelValues(name).Set(oneIf(s.Maintenance == maintenanceOpen))
	if s.NextWindow == nil {
		nextWindowGauge.DeleteLabelValues(name)
	} else {
		nextWindowGauge.WithLabelValues(name).Set(float64(s.NextWindow.Unix()))
	}
	for _, pool := range s.NodePools {
		nodesGauge.WithLabelValues(name, pool.Name, "drifted").Set(float64(pool.Drifted))
		nodesGauge.WithLabelValues(name, pool.Name, "blocked").Set(float64(pool.Blocked))
		nodesGauge.WithLabelValues(name, pool.Name, "cordoned").Set(float64(pool.Cordoned))
		stoppedGauge.WithLabelValues(name, pool.Name).Set(oneIf(pool.Reason == v1alpha1.DriftPoolReplacementNotReady))
		// A counter that first appears at 1 shows no increase.
		forcedTotal.WithLabelValues(name, pool.Name).Add(0)
	}
	for _, former := range p.stored.Status.NodePools {
		if !lo.ContainsBy(s.NodePools, func(pool v1alpha1.DriftPoolStatus) bool { return pool.Name == former.Name }) {
			forgetMetrics(prometheus.Labels{"policy": name, "nodepool": former.Name})
		}
	}
}

// publishUnreadable keeps the gauges from saying that all is well while the policy's pools are held.
func publishUnreadable(policy string) {
	readyGauge.WithLabelValues(policy).Set(0)
	openGauge.WithLabelValues(policy).Set(0)
}

func forgetMetrics(labels prometheus.Labels) {
	for _, gauge := range []*prometheus.GaugeVec{readyGauge, openGauge, nextWindowGauge, nodesGauge, stoppedGauge} {
		gauge.DeletePartialMatch(labels)
	}
	forcedTotal.DeletePartialMatch(labels)
}

func oneIf(condition bool) float64 {
	return lo.Ternary(condition, 1.0, 0.0)
}
