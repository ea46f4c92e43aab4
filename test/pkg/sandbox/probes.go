package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/process"
)

// probeTimeout is that of the probes in upstream's chart.
const probeTimeout = 30 * time.Second

var errNotRunning = errors.New("the controller is not running")

// Metrics are the controller's metric families, by name.
type Metrics map[string]*dto.MetricFamily

// Sum adds up the series of a metric that have these labels. A histogram or summary gives its count.
func (m Metrics) Sum(name string, labels map[string]string) float64 {
	return lo.SumBy(m[name].GetMetric(), func(series *dto.Metric) float64 {
		matching := lo.CountBy(series.GetLabel(), func(label *dto.LabelPair) bool {
			value, wanted := labels[label.GetName()]
			return wanted && value == label.GetValue()
		})
		if matching < len(labels) {
			return 0
		}
		return series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetUntyped().GetValue() +
			float64(series.GetHistogram().GetSampleCount()+series.GetSummary().GetSampleCount())
	})
}

// Metrics scrapes the controller.
func (c *Controller) Metrics(ctx context.Context) (Metrics, error) {
	r := c.running()
	if r == nil {
		return nil, errNotRunning
	}
	text, err := get(ctx, r.metricsPort, "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("parsing metrics, %w", err)
	}
	return families, nil
}

// Profile returns what pprof serves under a name, such as heap or profile?seconds=30. It needs ENABLE_PROFILING.
func (c *Controller) Profile(ctx context.Context, name string) ([]byte, error) {
	r := c.running()
	if r == nil {
		return nil, errNotRunning
	}
	return getSlowly(ctx, r.metricsPort, "/debug/pprof/"+name)
}

// Ready is an error unless the controller passes its readiness probe.
func (c *Controller) Ready(ctx context.Context) error {
	r := c.running()
	if r == nil {
		return errNotRunning
	}
	_, err := get(ctx, r.healthPort, "/readyz")
	return err
}

func get(ctx context.Context, port int, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return getSlowly(ctx, port, path)
}

func getSlowly(ctx context.Context, port int, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+process.Loopback(port)+path, nil)
	if err != nil {
		return nil, fmt.Errorf("getting %s, %w", path, err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("getting %s, %w", path, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("reading %s, %w", path, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("getting %s, %s: %s", path, response.Status, body)
	}
	return body, nil
}
