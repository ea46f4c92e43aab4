package rollout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/conditions"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// judgeConditions holds the image on trial while at least half of its Ready nodes have a bad condition of their own,
// and rejects it once one has had that for unreadyFor.
func (g *groupPlan) judgeConditions() *wait {
	added := lo.FromPtr(g.plan.healthSpec().NodeConditions)
	peer := func(node health.Node) bool { return node.ImageID != g.trialImage() }
	peers, tried := lo.FilterReject(health.WithProblems(g.plan.readyNodes(), added, peer), func(node health.Node, _ int) bool { return peer(node) })
	tried = lo.Filter(tried, func(node health.Node, _ int) bool {
		return slices.ContainsFunc(g.staying(), func(m member) bool { return m.ID == node.InstanceID })
	})
	usual := g.noteUsualConditions(added)
	failing := lo.FilterMap(tried, func(node health.Node, _ int) (health.Node, bool) {
		node.Problems = lo.Reject(node.Problems, func(p conditions.Problem, _ int) bool { return slices.Contains(usual, p.Type) })
		if len(node.Problems) == 0 {
			return node, false
		}
		node.Since = lo.Latest(node.Since, node.Problems[0].Since)
		return node, !health.SharesOutage(node, peers)
	})
	if len(failing) == 0 || 2*len(failing) < len(tried) {
		return nil
	}
	first := lo.EarliestBy(failing, func(node health.Node) time.Time { return node.Since })
	evidence := fmt.Sprintf("%d of %d nodes on %s have a bad condition that other nodes do not: %s on node %s (instance %s of %s)",
		len(failing), len(tried), g.trialImage(), first.Problems[0], first.Name, first.InstanceID, g.NodeGroupReference)
	if due := first.Since.Add(g.plan.healthRules().UnreadyFor); g.now.Before(due) {
		return g.suspect(evidence).EndingAt(due)
	}
	g.reject(v1alpha1.RejectedAMI{ID: g.trialImage(), Message: evidence, FailedInstance: first.InstanceID})
	return nil
}

// readyNodes are the cluster's, in a fixed order. Only the instances of bound groups have a known image.
func (p *Plan) readyNodes() []health.Node {
	return lo.FilterMap(slices.Sorted(maps.Keys(p.observed.Nodes)), func(id string, _ int) (health.Node, bool) {
		node := p.observed.Nodes[id]
		return health.Node{
			Name: node.Name, InstanceID: id, ImageID: p.observed.Machines[id].ImageID, State: health.NodeReady, Since: node.readySince(), Object: node.Object,
		}, node.Ready
	})
}

// noteUsualConditions remembers those that half of the group's older instances have. They may be peculiar to the
// group, and then nothing else excuses them once its last older instance has gone.
func (g *groupPlan) noteUsualConditions(added []v1alpha1.NodeConditionRule) []corev1.NodeConditionType {
	older := lo.Filter(g.staying(), func(m member, _ int) bool {
		return differ(m.ImageID, g.trialImage()) && m.node.Ready && m.node.Object != nil
	})
	problems := lo.FlatMap(older, func(m member, _ int) []conditions.Problem { return conditions.Problems(m.node.Object, added) })
	usual := slices.Clone(lo.FromPtr(g.status.Change.UsualConditions))
	for conditionType, n := range lo.CountValuesBy(problems, func(p conditions.Problem) corev1.NodeConditionType { return p.Type }) {
		if 2*n >= len(older) && !slices.Contains(usual, conditionType) {
			usual = append(usual, conditionType)
		}
	}
	slices.Sort(usual)
	g.status.Change.UsualConditions = lo.EmptyableToPtr(usual)
	return usual
}
