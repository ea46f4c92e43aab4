// Package metric registers our metrics on upstream's endpoint. Each is defined beside the code that sets it.
package metric

import (
	"slices"

	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
)

// Subsystem is a set of metrics whose names and labels start alike.
type Subsystem struct {
	Name   string
	Labels []string
}

// Gauge registers a gauge with the subsystem's labels, and then its own.
func (s Subsystem) Gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts(s.opts(name, help)), slices.Concat(s.Labels, labels))
}

// StoredGauge is Gauge in the form that upstream's metrics.Store takes.
func (s Subsystem) StoredGauge(name, help string, labels ...string) opmetrics.GaugeMetric {
	return &opmetrics.PrometheusGauge{GaugeVec: s.Gauge(name, help, labels...)}
}

// Counter registers a counter with the subsystem's labels, and then its own.
func (s Subsystem) Counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(crmetrics.Registry).NewCounterVec(prometheus.CounterOpts(s.opts(name, help)), slices.Concat(s.Labels, labels))
}

func (s Subsystem) opts(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: metrics.Namespace, Subsystem: s.Name, Name: name, Help: help}
}
