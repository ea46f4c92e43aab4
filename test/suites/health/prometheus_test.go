//go:build prometheus

package health_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/prometheus"
)

// This needs a real Prometheus, and runs with make check-prometheus.
func TestPrometheusCheck(t *testing.T) {
	server, err := prometheus.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	tell(t, start(t, nil), map[string]func(*story){"query": func(s *story) { aQueryComparesTheCanaryWithStableNodes(s, server) }})
}

func aQueryComparesTheCanaryWithStableNodes(s *story, server *prometheus.Server) {
	s.policy.Spec.Stages[0].Soak = "1s"
	s.policy.Spec.Health.Checks = &[]v1alpha1.HealthCheck{{Name: "errors", Interval: "2s", Prometheus: &v1alpha1.PrometheusCheck{
		CheckEndpoint: v1alpha1.CheckEndpoint{URL: server.URL},
		Query:         prometheus.Metric + `{node=~"$nodes"} / scalar(avg(` + prometheus.Metric + `{node=~"$stableNodes"}))`,
		Max:           "1.2",
	}}}
	app := s.app("web")
	stable := s.begin()
	for _, node := range s.EventuallyExpectNodes(objects.InPool(s.pool), s.size) {
		s.Expect(server.Set(s.Context, node.Name, 0.125)).To(Succeed())
	}
	s.Expect(server.Set(s.Context, "of-another-class", 9)).To(Succeed())

	bad := s.publish()
	canary := s.awaitPodOn(bad, app, true).Spec.NodeName
	s.Eventually(s.summary).Should(And(HavePrefix("AwaitingChecks"), ContainSubstring("the query returned no data")))
	s.Expect(server.Set(s.Context, canary, 0.5)).To(Succeed())
	s.Expect(s.awaitRejection(bad)).To(Equal("check errors failed 3 times in a row: the query returned 4 for node " + canary + ", above max 1.2"))
	s.awaitAllOn(stable)
	s.Expect(s.launched(bad)).To(HaveLen(1))

	for _, node := range s.EventuallyExpectNodes(objects.InPool(s.pool), s.size) {
		s.Expect(server.Set(s.Context, node.Name, 0.125)).To(Succeed())
	}
	good := s.publish()
	s.Expect(server.Set(s.Context, s.awaitPodOn(good, app, true).Spec.NodeName, 0.125)).To(Succeed())
	s.endSoak(good)
}
