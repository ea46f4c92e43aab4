//go:build prometheus

// These tests need a real Prometheus, and run with make check-prometheus.
package prometheus_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	source "github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/prometheus"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/prometheus"
)

func TestPrometheusQueries(t *testing.T) {
	g := NewWithT(t)
	server, err := prometheus.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	const good, bad = "ip-10-0-0-1.ec2.internal", "ip-10-0-0-2.ec2.internal"
	for node, value := range map[string]float64{good: 0.01, bad: 0.5, "ip-10-0-0-1-ec2-internal": 9, "": 9} {
		g.Expect(server.Set(t.Context(), node, value)).To(Succeed())
	}
	measure := func(query string, candidates ...string) string {
		check := v1alpha1.PrometheusCheck{CheckEndpoint: v1alpha1.CheckEndpoint{URL: server.URL}, Query: query, Max: "0.01"}
		result := source.New(check, nil).Measure(t.Context(), measurement.Nodes{Candidate: candidates, Stable: []string{bad}})
		return fmt.Sprintf("%s: %s", result.State, result.Message)
	}

	for _, quoted := range []string{`"$nodes"`, `'$nodes'`, "`$nodes`"} {
		query := prometheus.Metric + "{node=~" + quoted + "}"
		g.Expect(measure(query, good)).To(Equal("Passed: "))
		g.Expect(measure(query, good, bad)).To(Equal("Failed: the query returned 0.5 for node " + bad + ", above max 0.01 (1 of 2 series are out of bounds)"))
		g.Expect(measure(query)).To(HavePrefix("Unknown: the query returned no data"))
	}
	thousand := []string{bad}
	for i := range 999 {
		thousand = append(thousand, fmt.Sprintf("ip-10-1-%d-%d.ec2.internal", i/250, i%250))
	}
	g.Expect(measure(`test_error_ratio{node=~"$nodes"}`, thousand...)).To(HavePrefix("Failed: the query returned 0.5"))
	for query, want := range map[string]string{
		`max(test_error_ratio{node=~"$nodes"}) - max(test_error_ratio{node=~"$stableNodes"})`: "Passed",
		`sum(missing) or vector(0)`: "Passed",
		`1`:                         "Failed: the query returned 1, above max 0.01",
		`0/0`:                       "Unknown: the query returned NaN",
		`test_error_ratio[1m]`:      "Unknown: the query returns a range",
		`"text"`:                    "Unknown: the answer is not a number",
		`sum(`:                      "Unknown: Prometheus says that the query is not valid",
		`test_error_ratio + on() test_error_ratio`: "Unknown: Prometheus could not evaluate",
	} {
		g.Expect(measure(query, good)).To(HavePrefix(want), query)
	}

	server.Stop()
	g.Expect(measure("up")).To(HavePrefix("Unknown: the server refused the connection"))
}
