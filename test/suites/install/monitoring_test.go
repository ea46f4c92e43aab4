package install_test

import (
	"encoding/json"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/yaml"
)

var (
	metricName = regexp.MustCompile(`\b(?:karpenter|leader_election)_\w+`)
	groupedBy  = regexp.MustCompile(`\bby \(([^)]*)\)`)
	word       = regexp.MustCompile(`\w+`)
)

// expectMonitoredMetrics needs every feature to be in use, since a metric without a series is not served.
func expectMonitoredMetrics() {
	GinkgoHelper()
	queries := slices.Concat(alertQueries(), dashboardQueries())
	Eventually(func(g Gomega) {
		served, err := env.Controller.Metrics(env.Context)
		g.Expect(err).NotTo(HaveOccurred())
		for _, query := range queries {
			names := lo.Uniq(metricName.FindAllString(query, -1))
			g.Expect(names).NotTo(BeEmpty(), query)
			g.Expect(lo.Keys(served)).To(ContainElements(names))

			var labels []string
			for _, pair := range served[names[0]].GetMetric()[0].GetLabel() {
				labels = append(labels, pair.GetName())
			}
			g.Expect(labels).To(ContainElements(word.FindAllString(groupedBy.FindStringSubmatch(query)[1], -1)), query)
		}
	}).Should(Succeed())
}

func rendered[T any](template string) (object T) {
	GinkgoHelper()
	manifest, err := env.Helm("template", chart, "--show-only", "templates/"+template,
		"--set", "alerts.enabled=true,alerts.stalledFor=2h,alerts.labels.tier=1,dashboard.enabled=true")
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal([]byte(manifest), &object)).To(Succeed())
	return object
}

func alertQueries() []string {
	GinkgoHelper()
	type rule struct{ Alert, Expr, For string }
	object := rendered[struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct{ Groups []struct{ Rules []rule } }
	}]("alerts.yaml")
	Expect(object.Metadata.Labels).To(HaveKeyWithValue("tier", "1"))
	rules := object.Spec.Groups[0].Rules
	Expect(rules).To(ContainElements(HaveField("For", "2h"), HaveField("Expr", ContainSubstring("> 60 * 86400"))))
	return lo.Map(rules, func(r rule, _ int) string { return r.Expr })
}

func dashboardQueries() (queries []string) {
	GinkgoHelper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	configMap := rendered[struct{ Data map[string]string }]("dashboard.yaml")
	Expect(json.Unmarshal([]byte(configMap.Data["karpenter-lifecycle.json"]), &dashboard)).To(Succeed())
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets[0].Expr)
	}
	Expect(queries).NotTo(BeEmpty())
	return queries
}
