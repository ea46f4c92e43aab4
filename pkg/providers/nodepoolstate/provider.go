// Package nodepoolstate observes a NodePool's nodes and workloads, for the decisions in package drift.
package nodepoolstate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"
	"sigs.k8s.io/karpenter/pkg/utils/pdb"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// Provider reads through upstream's cache, and starts no informer that upstream does not have.
type Provider struct {
	cached   client.Client
	uncached client.Reader
	usage    BudgetUsage
	clock    clock.Clock
}

// NewProvider returns a Provider. The cached client must be free of driftview, so that budgets are the user's own.
func NewProvider(cached client.Client, uncached client.Reader, usage BudgetUsage, clk clock.Clock) *Provider {
	return &Provider{cached: cached, uncached: uncached, usage: usage, clock: clk}
}

// Observe returns the present state of a pool. It looks at pods and budgets only if a node is drifted.
func (p *Provider) Observe(ctx context.Context, nodePool *karpv1.NodePool) (drift.Pool, error) {
	nodeClaims := &karpv1.NodeClaimList{}
	if err := p.cached.List(ctx, nodeClaims, nodeclaimutils.ForNodePool(nodePool.Name), client.UnsafeDisableDeepCopy); err != nil {
		return drift.Pool{}, fmt.Errorf("listing nodeclaims, %w", err)
	}
	pool := drift.Pool{
		Ready:    nodePool.StatusConditions(status.WithObservedOnly()).Root().IsTrue() && nodePool.DeletionTimestamp.IsZero(),
		Replicas: int(lo.FromPtr(nodePool.Spec.Replicas)),
	}
	pool.PausedUntil, _ = apis.PausedUntil(nodePool, p.clock.Now())
	limits := sync.OnceValues(func() (pdb.Limits, error) { return pdb.NewLimits(ctx, p.cached) })
	pool.Nodes = slices.Grow(pool.Nodes, len(nodeClaims.Items))
	for i := range nodeClaims.Items {
		node, err := p.observeNode(ctx, &nodeClaims.Items[i], limits)
		if err != nil {
			return drift.Pool{}, err
		}
		pool.Nodes = append(pool.Nodes, node)
	}
	if pool.Count().Drifted > 0 {
		pool.Budget, pool.BudgetClosed = p.budget(ctx, nodePool, pool)
	}
	return pool, nil
}

// observeNode must not change the NodeClaim, its Node or their pods, which are the cache's own.
func (p *Provider) observeNode(ctx context.Context, nodeClaim *karpv1.NodeClaim, limits func() (pdb.Limits, error)) (drift.Node, error) {
	conditions := nodeClaim.StatusConditions(status.WithObservedOnly())
	observed := drift.Node{
		NodeClaim:   nodeClaim.Name,
		Initialized: conditions.IsTrue(karpv1.ConditionTypeInitialized),
		Queued:      conditions.IsTrue(karpv1.ConditionTypeDisruptionReason),
		DeletedAt:   lo.FromPtr(nodeClaim.DeletionTimestamp).Time,
	}
	if drifted := conditions.Get(karpv1.ConditionTypeDrifted); drifted.IsTrue() {
		observed.DriftedAt = drifted.LastTransitionTime.Time
	}
	if nodeClaim.Status.NodeName == "" {
		return observed, nil
	}
	node := &corev1.Node{}
	if err := p.cached.Get(ctx, client.ObjectKey{Name: nodeClaim.Status.NodeName}, node, client.UnsafeDisableDeepCopy); err != nil {
		return observed, client.IgnoreNotFound(fmt.Errorf("getting node, %w", err))
	}
	observed.Name = node.Name
	observed.Ready = kube.NodeReady(node)
	observed.Unschedulable, observed.CordonedBy, observed.Tainted = node.Spec.Unschedulable, drain.CordonedBy(node), isTainted(node)
	if observed.DriftedAt.IsZero() {
		return observed, nil
	}

	pods := &corev1.PodList{}
	if err := p.cached.List(ctx, pods, client.MatchingFields{"spec.nodeName": node.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return observed, fmt.Errorf("listing pods, %w", err)
	}
	budgets, err := limits()
	if err != nil {
		return observed, fmt.Errorf("listing poddisruptionbudgets, %w", err)
	}
	observed.Holds = findHolds(nodeClaim, node, lo.ToSlicePtr(pods.Items), budgets, p.clock)
	return observed, nil
}

func isTainted(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == apis.DriftedTaintKey })
}
