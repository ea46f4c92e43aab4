package driftview

import (
	"context"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// verdict divides a pool's NodeClaims into those that may be replaced now, and the rest, drifted or not.
type verdict struct {
	admitted sets.Set[string]
	kept     []string
}

// judge returns a verdict for each pool that is to be screened. A pool without one stays closed.
func (g *Gate) judge(ctx context.Context, policies []*v1alpha1.DriftPolicy, nodePools map[string][]*karpv1.NodePool, now time.Time) map[string]verdict {
	verdicts := map[string]verdict{}
	anyUrgent := sync.OnceValue(func() bool { return g.pools.AnyUrgent(ctx) })
	for _, object := range policies {
		governed := nodePools[object.Name]
		if len(governed) == 0 {
			continue
		}
		policy := drift.NewPolicy(object)
		if !policy.Open(now) && !anyUrgent() {
			continue
		}
		pools, err := g.observe(ctx, governed, policy.SequenceLabel())
		if err != nil {
			log.FromContext(ctx).Error(err, "failed observing nodepools, so their drifted nodes stay", "DriftPolicy", policy.Name)
			continue
		}
		sequence := lo.FromPtr(object.Status.Sequence)
		policy.Deal(sequence, pools, now)
		for i, pool := range pools {
			open := pool.PausedUntil.IsZero() && (policy.SequenceLabel() == "" || hasCopy(governed[i], sequence.Turn))
			verdicts[governed[i].Name] = divide(pool.Nodes, func(node drift.Node) bool { return open && policy.Admits(node, now) })
		}
	}
	return verdicts
}

// observe adds the nodes that upstream has just chosen, which its state knows before the cache does.
func (g *Gate) observe(ctx context.Context, nodePools []*karpv1.NodePool, label string) ([]*drift.Pool, error) {
	chosen := sets.New[string]()
	for node := range g.cluster().Nodes() {
		if node.NodeClaim != nil && node.MarkedForDeletion() {
			chosen.Insert(node.NodeClaim.Name)
		}
	}
	var pools []*drift.Pool
	for _, nodePool := range nodePools {
		pool, err := g.pools.ObserveNodes(ctx, nodePool, label)
		if err != nil {
			return nil, err
		}
		for i, node := range pool.Nodes {
			pool.Nodes[i].Queued = node.Queued || chosen.Has(node.NodeClaim)
		}
		pools = append(pools, &pool)
	}
	return pools, nil
}

// hasCopy reports whether a pool would remember the turn if the policy lost its status.
func hasCopy(nodePool *karpv1.NodePool, turn *v1alpha1.SequenceTurn) bool {
	copied := drift.TurnOn(nodePool)
	return turn != nil && copied != nil && copied.Value == turn.Value && copied.StartedAt.Equal(&turn.StartedAt)
}

func divide(nodes []drift.Node, admits func(drift.Node) bool) verdict {
	v := verdict{admitted: sets.New[string]()}
	for _, node := range nodes {
		if !node.DriftedAt.IsZero() && admits(node) {
			v.admitted.Insert(node.NodeClaim)
		} else {
			v.kept = append(v.kept, node.NodeClaim)
		}
	}
	return v
}
