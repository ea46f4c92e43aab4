package intake

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
)

var requests = promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Namespace: metrics.Namespace,
	Subsystem: "drift",
	Name:      "requests",
	Help:      "Drift request annotations, by the kind that carries them and whether they are active, scheduled or ignored.",
}, []string{"kind", "state"})

// census keeps the gauge of one kind. Its controller has one worker, so it needs no lock.
type census struct {
	kind   string
	byName map[string][]answer
}

func newCensus(kind string) *census {
	return &census{kind: kind, byName: map[string][]answer{}}
}

func (c *census) record(name string, answers []answer) {
	for _, a := range c.byName[name] {
		requests.WithLabelValues(c.kind, string(a.state)).Dec()
	}
	for _, a := range answers {
		requests.WithLabelValues(c.kind, string(a.state)).Inc()
	}
	if c.byName[name] = answers; len(answers) == 0 {
		delete(c.byName, name)
	}
}
