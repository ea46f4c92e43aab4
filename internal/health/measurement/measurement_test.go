package measurement_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var (
	start = time.Date(2027, 3, 12, 12, 0, 0, 5e8, time.UTC)
	scope = measurement.Scope{Class: "default", Revision: "r2", Stage: "canary"}
	smoke = parse(`{name: smoke, http: {url: "http://smoke"}}`)
)

func parse(manifest string) (check v1alpha1.HealthCheck) {
	lo.Must0(json.Unmarshal(lo.Must(yaml.YAMLToJSON([]byte(manifest))), &check))
	return check
}

// results makes one result for each of the letters P, F and U.
func results(letters string, apart time.Duration) []measurement.Result {
	return lo.Map([]rune(letters), func(letter rune, i int) measurement.Result {
		result := map[rune]measurement.Result{'P': measurement.Passed(), 'F': measurement.Failed("503"), 'U': measurement.Unknown("down")}[letter]
		result.Time = start.Add(time.Duration(i) * apart)
		return result
	})
}

// fold is one run of the planner, whose statuses go through the API server.
func fold(saved []v1alpha1.CheckStatus, seen []measurement.Result) (stored []v1alpha1.CheckStatus, _ measurement.Verdict) {
	next, verdict := measurement.Fold(scope, []v1alpha1.HealthCheck{smoke}, saved, measurement.Results{scope.ID(smoke): seen}, lo.LastOrEmpty(seen).Time)
	lo.Must0(json.Unmarshal(lo.Must(json.Marshal(next)), &stored))
	return stored, verdict
}

func TestVerdicts(t *testing.T) {
	for letters, want := range map[string]struct {
		outcome  measurement.Outcome
		failures int32
		message  string
	}{
		"":      {measurement.Waiting, 0, "check smoke has no result: it has not been measured yet"},
		"P":     {measurement.AllPassed, 0, ""},
		"PU":    {measurement.Waiting, 0, "check smoke has no result: down"},
		"UUUU":  {measurement.Waiting, 0, "check smoke has no result: down"},
		"FFPFF": {measurement.Waiting, 2, "check smoke has 2 of the 3 failures in a row that reject the revision: 503"},
		"FFP":   {measurement.AllPassed, 0, ""},
		"FUFUF": {measurement.Rejected, 3, "check smoke failed 3 times in a row: 503"},
		"FFFP":  {measurement.Rejected, 3, "check smoke failed 3 times in a row: 503"},
	} {
		g := NewWithT(t)
		statuses, verdict := fold(nil, results(letters, time.Minute))
		g.Expect(verdict).To(And(HaveField("Outcome", want.outcome), HaveField("Message", want.message), HaveField("Failing", want.failures > 0)), letters)
		g.Expect(statuses[0].Failures).To(Equal(want.failures), letters)
	}
}

func TestEachResultCountsOnceHoweverThePlannerRuns(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		letters := string(lo.Times(12, func(int) byte { return "PFFU"[random.IntN(4)] }))
		all := results(letters, []time.Duration{time.Minute, 25 * time.Second}[random.IntN(2)])
		var saved []v1alpha1.CheckStatus
		for seen, oldest := 0, 0; seen < len(all); {
			if random.IntN(4) == 0 { // A restart loses the results, and keeps the status.
				oldest = seen
			}
			seen = min(seen+random.IntN(3), len(all))
			saved, _ = fold(saved, all[oldest:seen])
		}
		want, _ := fold(nil, all)
		g.Expect(saved).To(Equal(want), letters)
	}
}

func TestRestartsDoNotHastenARejection(t *testing.T) {
	statuses, _ := fold(nil, results("FFFFF", 5*time.Second))
	NewWithT(t).Expect(statuses[0].Failures).To(BeEquivalentTo(1))
}

func TestPassingRewritesNothingAndMustBeRecent(t *testing.T) {
	g, all := NewWithT(t), results("FPPPP", time.Minute)
	saved, _ := fold(nil, all[:2])
	later, _ := fold(saved, all)
	g.Expect(later).To(And(Equal(saved), ConsistOf(HaveField("HasPassed", true))))

	restarted, verdict := fold(saved, nil)
	g.Expect(restarted).To(Equal(saved))
	g.Expect(verdict.Outcome).To(Equal(measurement.Waiting))
	_, verdict = measurement.Fold(scope, []v1alpha1.HealthCheck{smoke}, saved, measurement.Results{scope.ID(smoke): all}, start.Add(time.Hour))
	g.Expect(verdict.Outcome).To(Equal(measurement.Waiting))
}

func TestNothingCarriesOverToAnotherScopeOrCheck(t *testing.T) {
	g := NewWithT(t)
	for _, letters := range []string{"P", "FFF"} {
		seen := results(letters, time.Minute)
		saved, _ := fold(nil, seen)
		for other, check := range map[measurement.Scope]v1alpha1.HealthCheck{
			scope: parse(`{name: smoke, http: {url: "http://other"}}`),
			{Class: "gpu", Revision: "r2", Stage: "canary"}:                   smoke,
			{Class: "default", Revision: "r3", Stage: "canary"}:               smoke,
			{Class: "default", Revision: "r2", Stage: "batch"}:                smoke,
			{Class: "default", Revision: "r2", Stage: "canary", Attempt: "2"}: smoke,
		} {
			next, verdict := measurement.Fold(other, []v1alpha1.HealthCheck{check}, saved, measurement.Results{scope.ID(smoke): seen}, start)
			g.Expect(next).To(ConsistOf(v1alpha1.CheckStatus{Name: "smoke", ID: other.ID(check), State: v1alpha1.CheckUnknown, Message: "it has not been measured yet"}))
			g.Expect(verdict.Outcome).To(Equal(measurement.Waiting))
		}
	}
}

func TestTheWorstCheckSpeaks(t *testing.T) {
	g, invalid := NewWithT(t), parse(`{name: invalid}`)
	for letters, want := range map[string]string{"P": "give exactly one", "F": "smoke has 1 of", "FFF": "smoke failed 3 times"} {
		_, verdict := measurement.Fold(scope, []v1alpha1.HealthCheck{invalid, smoke}, nil, measurement.Results{scope.ID(smoke): results(letters, time.Minute)}, start)
		g.Expect(verdict.Message).To(ContainSubstring(want))
	}
}

func TestValidation(t *testing.T) {
	g := NewWithT(t)
	query := func(rest string) string { return `prometheus: {url: "http://p", query: up, ` + rest + "}" }
	for _, valid := range []string{"max: 0.01", `max: "0.01"`, "max: 1", "max: 0", "min: -1, max: 1e-9", "min: null, max: 1"} {
		g.Expect(measurement.Validate(parse("{name: a, "+query(valid)+"}"))).To(Succeed(), valid)
	}
	for fields, want := range map[string]string{
		query(""):               "prometheus.max: neither",
		query("max: 1%"):        `prometheus.max: "1%" is not a number`,
		query("max: NaN"):       "prometheus.max: ",
		query("min: [1]"):       `prometheus.min: "[1]" is not a number`,
		query("min: 2, max: 1"): "prometheus.min: 2 is above max 1",
		`prometheus: {url: "http://p", query: 'up{node=~"$node"}', max: 1}`: "prometheus.query: there is no variable $node;",
		`http: {url: "smoke:80"}`:                 "http.url: it is not",
		`http: {url: "http://me:hunter2@smoke"}`:  "http.url: it holds a user",
		`http: {url: "http://a"}, interval: 10ms`: "interval: ",
		`http: {url: "http://a"}, cloudWatch: {}`: "prometheus, http, cloudWatch: 2 are given",
		`cloudWatch: {}`:                          "cloudWatch.alarmNames: ",
	} {
		err := measurement.ValidateAll([]v1alpha1.HealthCheck{smoke, parse("{name: a, " + fields + "}")})
		g.Expect(err).To(MatchError(And(HavePrefix("checks[1]."+want), Not(ContainSubstring("hunter2")))))
	}
	g.Expect(measurement.ValidateAll([]v1alpha1.HealthCheck{smoke, smoke})).To(MatchError(ContainSubstring("used twice")))
}

func TestVariablesMatchExactlyTheirNodes(t *testing.T) {
	g, nodes := NewWithT(t), measurement.Nodes{Candidate: []string{"b.internal", "", "a.internal", `"}`}}
	matching := func(query string) []string {
		expanded := nodes.Expand(query)
		g.Expect(strings.ContainsAny(expanded, `\"'`)).To(BeFalse())
		return lo.Filter([]string{"", "a.internal", "b.internal", "aXinternal", "a.internal:9100", "nonode"}, func(name string, _ int) bool {
			return regexp.MustCompile("^(?:" + expanded + ")$").MatchString(name)
		})
	}
	g.Expect(matching("$nodes")).To(ConsistOf("a.internal", "b.internal"))
	g.Expect(matching("${nodes}:9100")).To(ConsistOf("a.internal:9100"))
	g.Expect(matching("$stableNodes")).To(BeEmpty())
	g.Expect(nodes.Expand("$1 $nodes_total")).To(Equal("$1 $nodes_total"))
}
