package drift_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

const byZone = "sequence: {label: zone, pause: 10m}"

func in(zone string) func(*drift.Node) { return func(n *drift.Node) { n.SequenceValue = zone } }

// roll steps a sequence as the controller does.
type roll struct {
	policy  *drift.Policy
	pools   []*drift.Pool
	census  drift.Census
	now     time.Time
	status  v1alpha1.SequenceStatus
	warning string
}

func newRoll(spec string, pools ...drift.Pool) *roll {
	return &roll{policy: policy(spec), pools: lo.ToSlicePtr(pools), now: now}
}

// after returns the names of the nodes whose turn it is.
func (r *roll) after(elapsed time.Duration) (names []string) {
	r.now = r.now.Add(elapsed)
	r.status, r.warning = r.policy.Advance(r.status.Turn, r.pools, r.census, r.now)
	if r.status.Turn != nil && r.status.Turn.EndedAt == nil {
		r.policy.NoteWorkloads(r.status.Turn, r.pools, r.census)
	}
	r.policy.Deal(r.status, r.pools, r.now)
	for _, p := range r.pools {
		names = append(names, lo.FilterMap(p.Nodes, func(n drift.Node, _ int) (string, bool) { return n.Name, n.InTurn })...)
	}
	return names
}

func (r *roll) remove(names ...string) {
	for _, p := range r.pools {
		p.Nodes = slices.DeleteFunc(p.Nodes, func(n drift.Node) bool { return slices.Contains(names, n.Name) })
	}
}

func TestTheNextValueWaitsForTheMovedPodsAndThePause(t *testing.T) {
	g, r := NewWithT(t), newRoll(byZone, pool(node("a1", 1, in("a")), node("b1", 9, in("b"))), pool(node("a2", 1, in("a"))))
	r.census = drift.Census{
		"web":    {Ready: 2, Nodes: []string{"a1", "b1"}},
		"broken": {Unready: "apps/broken", Nodes: []string{"a2"}},
		"other":  {Ready: 1, Nodes: []string{"b1"}},
	}
	g.Expect(r.after(0)).To(ConsistOf("a1", "a2"))

	r.remove("a1", "a2")
	r.census["web"], r.census["other"] = drift.Headcount{Ready: 1, Unready: "apps/web-2"}, drift.Headcount{Unready: "apps/other"}
	g.Expect(r.after(time.Minute)).To(BeEmpty())
	g.Expect(r.after(30 * time.Minute)).To(BeEmpty())
	_, report := r.policy.Plan(*r.pools[0], r.now)
	g.Expect(said(report)).To(MatchRegexp("^WaitingForTurn: .*zone=a.*pod apps/web-2 is not Ready"))

	r.census["web"] = drift.Headcount{Ready: 2}
	g.Expect(r.after(time.Minute)).To(BeEmpty())
	g.Expect(r.after(10 * time.Minute)).To(BeEmpty())
	g.Expect(r.status.Reason).To(Equal(v1alpha1.SequencePausing))
	g.Expect(r.after(time.Second)).To(ConsistOf("b1"))
	g.Expect(r.warning).To(BeEmpty())
}

func TestWhoGetsTheFirstTurn(t *testing.T) {
	for name, tc := range map[string]struct {
		spec  string
		first drift.Pool
		want  []string
	}{
		"nodes without the label":  {first: pool(node("x", 1)), want: []string{"x"}},
		"not do-not-disrupt":       {first: pool(node("x", 1, in("a"), byPod)), want: []string{"b"}},
		"not a disruption budget":  {spec: ", force: {after: 1m}", first: pool(node("x", 1, in("a"), byBudget)), want: []string{"b"}},
		"not a budget of zero":     {first: with(pool(node("x", 1, in("a"))), budgetClosed), want: []string{"b"}},
		"not a paused pool":        {first: with(pool(node("x", 1, in("a"))), paused), want: []string{"b"}},
		"a node that force takes":  {spec: ", force: {after: 1m}", first: pool(node("x", 1, in("a"), byPod)), want: []string{"x"}},
		"a value already going":    {first: pool(node("x", 1, in("c"), queued)), want: []string{"x"}},
		"none while two are going": {first: pool(node("x", 1, in("c"), queued), node("y", 1, in("d"), deletedAgo(time.Minute)))},
		"not one stuck going":      {first: pool(node("x", 9, in("a"), byPod, deletedAgo(2*time.Hour))), want: []string{"b"}},
		"urgent, in a freeze":      {spec: ", " + longFreeze, first: pool(node("x", 1, in("c"), urgentFor(time.Hour))), want: []string{"x"}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(newRoll(byZone+tc.spec, tc.first, pool(node("b", 1, in("b")))).after(0)).To(Equal(tc.want))
		})
	}
}

func TestANodeThatDoesNotGoEndsItsTurnAtTheTimeout(t *testing.T) {
	g, r := NewWithT(t), newRoll(byZone, pool(node("a", 1, in("a")), node("b", 1, in("b"))))
	r.after(0)
	g.Expect(r.after(time.Hour)).To(BeEmpty())
	g.Expect(r.after(11 * time.Minute)).To(ConsistOf("b"))
	g.Expect(r.warning).To(ContainSubstring("node a was not replaced"))
}

func TestPodsThatDoNotComeBackKeepEveryOtherValueWaiting(t *testing.T) {
	g, r := NewWithT(t), newRoll(byZone, pool(node("a", 1, in("a")), node("b", 1, in("b"))))
	r.census = drift.Census{"web": {Ready: 1, Nodes: []string{"a"}}}
	r.after(0)
	r.remove("a")
	r.census["web"] = drift.Headcount{Unready: "apps/web"}
	r.after(0)
	g.Expect(r.after(24 * time.Hour)).To(BeEmpty())
	g.Expect(r.status).To(And(HaveField("Reason", v1alpha1.SequenceReplacementNotReady), HaveField("Message", ContainSubstring("pod apps/web is not Ready"))))

	rolledBack := node("a2", 0, in("a"), func(n *drift.Node) { n.DriftedAt = r.now })
	r.pools[0].Nodes = append(r.pools[0].Nodes, rolledBack)
	g.Expect(r.after(time.Minute)).To(ConsistOf("a2"))
	r.remove("a2")
	r.after(time.Minute)
	g.Expect(r.after(24 * time.Hour)).To(BeEmpty())

	r.census["web"] = drift.Headcount{Ready: 1}
	r.after(time.Minute)
	g.Expect(r.after(11 * time.Minute)).To(ConsistOf("b"))
}

func TestForceWaitsForItsTurn(t *testing.T) {
	g, r := NewWithT(t), newRoll(byZone+", force: {after: 1m}", pool(node("b", 9, in("b"), byPod), node("a", 1, in("a"), byPod)), pool(node("c", 9, in("c"), byPod)))
	r.after(0)
	forced, _ := r.policy.Plan(*r.pools[0], now)
	g.Expect(forced).To(HaveField("Name", "a"))
	forced, report := r.policy.Plan(*r.pools[1], now)
	g.Expect(forced).To(BeNil())
	g.Expect(said(report)).To(MatchRegexp("^ForcePending: .*turn of the nodes with zone=a"))
}

// The world starts any admitted node, and the record is lost or rolled back at random.
func TestTwoValuesAreNeverInFlightAndEveryFreeNodeGoes(t *testing.T) {
	for seed := range uint64(200) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRoll(byZone, pool(), pool())
		for i := range 12 {
			n := node(fmt.Sprint(i), 1, in([]string{"", "a", "b", "c"}[random.IntN(4)]))
			if random.IntN(5) == 0 {
				byPod(&n)
			}
			r.pools[i%2].Nodes = append(r.pools[i%2].Nodes, n)
		}
		history := []v1alpha1.SequenceStatus{{}}
		for step := range 400 {
			if history = append(history, r.status); step < 100 && random.IntN(10) == 0 {
				r.status = history[random.IntN(len(history))]
			}
			r.after(time.Minute)
			if values := r.act(random); len(values) > 1 {
				t.Fatalf("seed %d: %q are in flight", seed, values)
			}
		}
		for _, p := range r.pools {
			NewWithT(t).Expect(p.Count().Drifted).To(Equal(p.Count().Blocked), "seed %d", seed)
		}
	}
}

// act moves nodes on their way at random, and returns the values in flight.
func (r *roll) act(random *rand.Rand) (values []string) {
	for _, p := range r.pools {
		p.Nodes = slices.DeleteFunc(p.Nodes, func(n drift.Node) bool { return n.Queued && random.IntN(3) == 0 })
		for i, n := range p.Nodes {
			if p.Nodes[i].Queued = n.Queued || (r.policy.Admits(n, r.now) && n.Holds.Pod == "" && random.IntN(2) == 0); p.Nodes[i].Queued {
				values = append(values, n.SequenceValue)
			}
		}
	}
	return lo.Uniq(values)
}

func TestABadAgeOrSequenceIsInvalid(t *testing.T) {
	for spec, message := range map[string]string{
		"maxNodeAge: 0.5m":                      `maxNodeAge: "0.5m" is less than a node needs`,
		"sequence: {label: a b}":                `sequence.label: "a b" is not the key of a label`,
		"sequence: {label: zone, pause: soon}":  "sequence.pause: ",
		"sequence: {label: zone, timeout: '0'}": "sequence.timeout: ",
	} {
		NewWithT(t).Expect(policy(spec).Invalid).To(MatchError(ContainSubstring(message)))
	}
}
