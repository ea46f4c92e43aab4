package releasewatch

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	coremetrics "sigs.k8s.io/karpenter/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/metric"
)

const nodeClassLabel = "nodeclass"

var (
	subsystem = metric.Subsystem{Name: "ami", Labels: []string{nodeClassLabel}}

	releaseAge    = subsystem.StoredGauge("release_age_seconds", "Time since the newest image in an EC2NodeClass's status.amis was built.")
	newerRelease  = subsystem.StoredGauge("newer_release_available", "1 if there is a newer release than the one in an EC2NodeClass's status.amis.")
	lookupFailing = subsystem.StoredGauge("lookup_failing", "1 if the last look for an EC2NodeClass's releases failed.")
)

// measure leaves out what is not known.
func measure(class string, s standing, now time.Time) []*coremetrics.StoreMetric {
	labels := prometheus.Labels{nodeClassLabel: class}
	series := []*coremetrics.StoreMetric{{GaugeMetric: lookupFailing, Labels: labels, Value: lo.Ternary(s.err != nil, 1.0, 0)}}
	if s.compared {
		series = append(series, &coremetrics.StoreMetric{GaugeMetric: newerRelease, Labels: labels, Value: lo.Ternary(s.newer != "", 1.0, 0)})
	}
	if !s.built.IsZero() {
		series = append(series, &coremetrics.StoreMetric{GaugeMetric: releaseAge, Labels: labels, Value: max(now.Sub(s.built).Seconds(), 0)})
	}
	return series
}
