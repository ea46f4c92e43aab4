package drift_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

func TestWhichNodesAreCordoned(t *testing.T) {
	const all = `cordon: {maxNodes: 100%}`
	three := pool(node("a", 1, byPod), node("b", 3, byPod), node("c", 2, byPod))
	begun := pool(node("a", 1, byPod, ourCordon), node("b", 3, byPod))
	turndowns := func(n *drift.Node) { n.Unschedulable, n.CordonedBy = true, "TurndownSchedule/night" }
	for name, tc := range map[string]struct {
		spec string
		pool drift.Pool
		want []string
	}{
		"off unless written":                 {"", begun, nil},
		"a fifth by default, rounded up":     {`cordon: {}`, three, []string{"b"}},
		"the longest drifted first":          {`cordon: {maxNodes: 2}`, three, []string{"b", "c"}},
		"a number as text":                   {`cordon: {maxNodes: " 2 "}`, three, []string{"b", "c"}},
		"a cap of zero":                      {`cordon: {maxNodes: 0}`, begun, nil},
		"a cordon is not moved":              {`cordon: {maxNodes: 1}`, begun, []string{"a"}},
		"kept once its pods finish":          {all, pool(node("a", 1, ourCordon)), []string{"a"}},
		"undone when the drift clears":       {all, pool(node("a", 0, byPod, ourCordon)), nil},
		"not what only a budget holds":       {all, pool(node("a", 1, byBudget), node("b", 1)), nil},
		"not what would never empty":         {all, pool(node("a", 1, byPod, byFixture)), nil},
		"not what upstream will replace":     {all, pool(node("a", 1, byPod, waived), node("b", 1, byPod, queued), node("c", 1, byPod, deletedAgo(1))), nil},
		"not what someone else has cordoned": {all, pool(node("a", 1, byPod, adminsCordon), node("b", 1, byPod, turndowns)), nil},
		"no more outside the window":         {all + ", maintenance: {" + closedWindow + "}", begun, []string{"a"}},
		"no more in a freeze":                {all + ", maintenance: {" + freeze + "}", begun, []string{"a"}},
		"no more under a budget of zero":     {all, with(begun, budgetClosed), []string{"a"}},
		"no more in an unready pool":         {all, with(begun, unready), []string{"a"}},
		"no more in a paused pool":           {all, with(begun, paused), []string{"a"}},
		"no change under an invalid policy":  {all + ", force: {}", begun, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(lo.Keys(policy(tc.spec).PlanCordons(tc.pool, now))).To(ConsistOf(tc.want))
		})
	}
}

func TestACordonFollowsTheMode(t *testing.T) {
	g, cordoned := NewWithT(t), pool(node("a", 1, byPod, ourCordon))
	g.Expect(policy(`cordon: {}`).PlanCordons(cordoned, now)).To(Equal(drift.Cordons{"a": {Mode: v1alpha1.CordonModeNoSchedule, Owner: "DriftPolicy/p"}}))
	g.Expect(policy(`cordon: {mode: PreferNoSchedule}`).PlanCordons(cordoned, now)).To(Equal(drift.Cordons{"a": {Mode: v1alpha1.CordonModePreferNoSchedule}}))
}
