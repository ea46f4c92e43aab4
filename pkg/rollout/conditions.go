package rollout

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/conditions"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// judgeConditions holds the image on trial while at least half of its Ready nodes have a bad condition of their own,
// and rejects it once one has had that for unreadyFor.
func (g *groupPlan) judgeConditions() *wait {
	type finding struct {
		member
		conditions.Problem
	}
	nodes := lo.Filter(g.staying(), func(m member, _ int) bool { return g.onTrial(m) && m.node.Ready })
	findings := lo.FilterMap(nodes, func(m member, _ int) (finding, bool) {
		problem, ok := lo.Find(g.problems(m.node), func(p conditions.Problem) bool { return !g.shared(p) })
		return finding{m, problem}, ok
	})
	if len(findings) == 0 || 2*len(findings) < len(nodes) {
		return nil
	}
	first := slices.MinFunc(findings, func(a, b finding) int { return a.Since.Compare(b.Since) })
	evidence := fmt.Sprintf("%d of %d nodes on %s have a bad condition that other nodes do not: %s on node %s (instance %s of %s)",
		len(findings), len(nodes), g.trialImage(), first.Problem, first.node.Name, first.ID, g.NodeGroupReference)
	if due := lo.Latest(first.Since, first.node.readySince()).Add(g.plan.healthRules().UnreadyFor); g.now.Before(due) {
		return g.suspect(evidence).EndingAt(due)
	}
	g.reject(v1alpha1.RejectedAMI{ID: g.trialImage(), Message: evidence, FailedInstance: first.ID})
	return nil
}

func (g *groupPlan) problems(node Node) []conditions.Problem {
	if node.Object == nil {
		return nil
	}
	return conditions.Problems(node.Object, lo.FromPtr(g.plan.healthSpec().NodeConditions))
}

// shared reports whether an older instance of the group has the same problem, or another node got it at the same time.
func (g *groupPlan) shared(problem conditions.Problem) bool {
	asOutage := func(p conditions.Problem) health.Node { return health.Node{State: health.NodeNotReady, Since: p.Since} }
	for id, node := range g.plan.observed.Nodes {
		same, has := lo.Find(g.problems(node), func(p conditions.Problem) bool { return p.NodeConditionRule == problem.NodeConditionRule })
		if !has || g.plan.observed.Machines[id].ImageID == g.trialImage() {
			continue
		}
		if g.instanceOf(node.Name) != "" || health.SharesOutage(asOutage(problem), []health.Node{asOutage(same)}) {
			return true
		}
	}
	return false
}
