package pause

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
)

var pausedPools = promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Namespace: metrics.Namespace,
	Subsystem: "nodepool",
	Name:      "paused",
	Help:      "1 for each NodePool that launches nothing because of paused-until or asleep-until.",
}, []string{"nodepool"})
