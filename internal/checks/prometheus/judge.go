package prometheus

import (
	"fmt"
	"math"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// judge fails on any series that is out of bounds, even if others are NaN.
func judge(check v1alpha1.PrometheusCheck, value model.Value, nodes measurement.Nodes) measurement.Result {
	lowest, highest, err := measurement.Bounds(check)
	if err != nil {
		return measurement.Unknown("prometheus.%s", err)
	}
	series, ok := numbers(value)
	if !ok {
		return measurement.Unknown("the query returns a range or a histogram, not one number for each series; wrap it in a function such as rate or histogram_quantile")
	}
	excess := func(s *model.Sample) float64 { return max(lowest-float64(s.Value), float64(s.Value)-highest) }
	outside := lo.Filter(series, func(s *model.Sample, _ int) bool { return float64(s.Value) < lowest || float64(s.Value) > highest })
	switch {
	case len(outside) > 0:
		worst := lo.MaxBy(outside, func(a, b *model.Sample) bool { return excess(a) > excess(b) })
		bound := lo.Ternary(float64(worst.Value) < lowest, fmt.Sprintf("below min %g", lowest), fmt.Sprintf("above max %g", highest))
		share := lo.Ternary(len(series) > 1, fmt.Sprintf(" (%d of %d series are out of bounds)", len(outside), len(series)), "")
		return measurement.Failed("the query returned %g%s, %s%s", float64(worst.Value), forNode(worst, nodes), bound, share)
	case len(series) == 0:
		return measurement.Unknown(`the query returned no data; check its metric and labels, or add "or vector(0)" if no data is good news`)
	case slices.ContainsFunc(series, func(s *model.Sample) bool { return math.IsNaN(float64(s.Value)) }):
		return measurement.Unknown("the query returned NaN, as 0/0 does; check that the nodes get traffic")
	}
	return measurement.Passed()
}

// numbers refuses a sample without a time: it had no value either, and would read as zero.
func numbers(value model.Value) (model.Vector, bool) {
	series, ok := value.(model.Vector)
	if scalar, isScalar := value.(*model.Scalar); isScalar {
		series, ok = model.Vector{{Value: scalar.Value, Timestamp: scalar.Timestamp}}, true
	}
	return series, ok && lo.EveryBy(series, func(s *model.Sample) bool { return s != nil && s.Histogram == nil && s.Timestamp != 0 })
}

// forNode names a series only by a node that we know, so that none of the server's text reaches a status.
func forNode(sample *model.Sample, nodes measurement.Nodes) string {
	values := lo.Values(sample.Metric)
	for _, name := range slices.Concat(nodes.Candidate, nodes.Stable) {
		if slices.Contains(values, model.LabelValue(name)) {
			return " for node " + name
		}
	}
	return ""
}
