package enforcement

import (
	"github.com/awslabs/operatorpkg/status"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/samber/lo"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
)

const subsystem = "drift_policy"

var (
	readyGauge      = newGauge("ready", "1 if the DriftPolicy is Ready, and otherwise 0.", "policy")
	openGauge       = newGauge("maintenance_open", "1 while the DriftPolicy lets replacements start, and otherwise 0.", "policy")
	nextWindowGauge = newGauge("next_window_timestamp_seconds", "When the DriftPolicy's maintenance next opens. Absent if it never closes.", "policy")
	nodesGauge      = newGauge("nodes", "Nodes of a governed NodePool that are drifted, blocked or cordoned.", "policy", "nodepool", "state")
	stoppedGauge    = newGauge("force_stopped", "1 while force is stopped in a NodePool because displaced pods did not come back, and otherwise 0.", "policy", "nodepool")

	forcedTotal = promauto.With(crmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Namespace: metrics.Namespace, Subsystem: subsystem, Name: "forced_nodes_total", Help: "Nodes that a DriftPolicy has forced.",
	}, []string{"policy", "nodepool"})
)

func newGauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Namespace: metrics.Namespace, Subsystem: subsystem, Name: name, Help: help}, labels)
}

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
