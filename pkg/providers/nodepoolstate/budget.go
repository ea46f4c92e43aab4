package nodepoolstate

import (
	"context"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/state"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// BudgetUsage returns how many nodes of a pool its budgets are worked out on, and how many are using them.
type BudgetUsage func(ctx context.Context, nodePool string) (nodes, disrupting int, known bool)

// UpstreamUsage counts as upstream's disruption loop does. Only its cluster state knows the nodes that the loop has just chosen.
func UpstreamUsage(cluster *state.Cluster) BudgetUsage {
	return func(ctx context.Context, nodePool string) (int, int, bool) {
		// Synced is also false for a moment during every launch, which would starve a busy cluster.
		if !cluster.HasSynced() && !cluster.Synced(ctx) {
			return 0, 0, false
		}
		var members []*state.StateNode
		for node := range cluster.Nodes() {
			if node.Labels()[karpv1.NodePoolLabelKey] == nodePool {
				members = append(members, node.DeepCopy())
			}
		}
		nodes, disrupting := disruption.NodePoolStatsFromNodes(members, karpv1.DisruptionReasonDrifted)
		return nodes[nodePool], disrupting[nodePool], true
	}
}

// Budget returns a pool's Budget and BudgetClosed as they are now.
func (p *Provider) Budget(ctx context.Context, nodePool *karpv1.NodePool, pool drift.Pool) (remaining int, closed bool) {
	closed = nodePool.MustGetAllowedDisruptions(p.clock, len(pool.Nodes), karpv1.DisruptionReasonDrifted) == 0
	nodes, disrupting, known := p.usage(ctx, nodePool.Name)
	if !known {
		return 0, closed
	}
	return max(0, nodePool.MustGetAllowedDisruptions(p.clock, nodes, karpv1.DisruptionReasonDrifted)-disrupting), closed
}
