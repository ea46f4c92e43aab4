package drift_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// Fragments of a spec, as they stand at now.
const (
	openWindow   = `windows: [{schedule: "0 11 * * *", duration: 4h}]`
	closedWindow = `windows: [{schedule: "0 2 * * SAT", duration: 4h}]`
	freeze       = `freezes: [{start: "2026-12-20T00:00:00Z", end: "2027-01-04T00:00:00Z"}]`
)

func object(name string, age time.Duration, spec string) *v1alpha1.DriftPolicy {
	policy := &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age))}}
	lo.Must0(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec))
	return policy
}

func policy(spec string) *drift.Policy { return drift.NewPolicy(object("p", 0, spec)) }

func team(name string) metav1.Object {
	return &metav1.ObjectMeta{Labels: map[string]string{"team": name}}
}

func TestTheOldestPolicyThatSelectsAPoolGovernsIt(t *testing.T) {
	g := NewWithT(t)
	batch := object("batch", time.Hour, `nodePoolSelector: {matchLabels: {team: batch}}`)
	policies := drift.NewPolicies([]*v1alpha1.DriftPolicy{object("all", time.Minute, `nodePoolSelector: {}`), batch})
	g.Expect(policies.Governing(team("batch")).Name).To(Equal("batch"))
	g.Expect(policies.Governing(team("web")).Name).To(Equal("all"))
	g.Expect(drift.NewPolicies([]*v1alpha1.DriftPolicy{batch}).Governing(team("web"))).To(BeNil())
}

func TestAnInvalidPolicyIsClosedAndNamesTheField(t *testing.T) {
	for spec, message := range map[string]string{
		`maintenance: {windows: [{schedule: "0 0 2 * * SAT", duration: 4h}]}`:           "maintenance.windows[0]: schedule",
		`maintenance: {windows: [{schedule: "@daily", duration: 4h, timeZone: Paris}]}`: `time zone "Paris" is unknown`,
		`cordon: {maxNodes: 120%}`:             "cordon.maxNodes",
		`cordon: {maxNodes: -1}`:               "cordon.maxNodes",
		`force: {}`:                            "force.after: write it",
		`force: {after: soon}`:                 "force.after",
		`force: {after: 1h, gracePeriod: "5"}`: "force.gracePeriod",
		`force: {windows: [{schedule: "0 0 30 2 *", duration: 1h}]}`:        "force.windows[0]",
		`nodePoolSelector: {matchExpressions: [{key: team, operator: Is}]}`: `nodePoolSelector: the term for "team"`,
	} {
		g, p := NewWithT(t), policy(spec)
		g.Expect(p.Invalid).To(MatchError(ContainSubstring(message)), spec)
		g.Expect(p.Open(now)).To(BeFalse(), spec)
		g.Expect(p.Maintenance(now).Open).To(BeFalse(), spec)
		g.Expect(p.Selects(team("batch"))).To(BeTrue(), spec)
		g.Expect(p.Forces()).To(BeFalse(), spec)
	}
}

func TestAnInvalidSelectorStillNarrowsByItsValidTerms(t *testing.T) {
	p := policy(`nodePoolSelector: {matchLabels: {team: batch, "bad key": x}}`)
	NewWithT(t).Expect(p.Selects(team("batch"))).To(BeTrue())
	NewWithT(t).Expect(p.Selects(team("web"))).To(BeFalse())
}

func TestNextWindow(t *testing.T) {
	for maintenance, want := range map[string]string{
		"":                           "0001-01-01T00:00:00Z",
		closedWindow:                 "2026-12-26T02:00:00Z",
		openWindow:                   "2026-12-26T11:00:00Z",
		freeze:                       "2027-01-04T00:00:00Z",
		closedWindow + ", " + freeze: "2027-01-09T02:00:00Z",
	} {
		NewWithT(t).Expect(policy("maintenance: {"+maintenance+"}").NextWindow(now).UTC().Format(time.RFC3339)).To(Equal(want), maintenance)
	}
}
