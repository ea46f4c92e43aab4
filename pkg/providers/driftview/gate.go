package driftview

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
)

// Gate lets upstream replace some of a closed pool's drifted nodes. It hides the Drifted condition of the others from the
// controller that feeds upstream's cluster state, and opens the pool's budget once that state is seen to be without them.
//
// The disruption controller lists NodePools, takes its candidates from the state, and lists NodePools again for their budgets.
// So a pool opens only if no node that must stay can have shown as drifted at any time since the listing before.
type Gate struct {
	pools   *nodepoolstate.Provider
	cluster func() *state.Cluster
	// exposed has, for each pool that was screened at the last listing, the NodeClaims that may have shown as drifted since.
	// Only the disruption controller's one goroutine uses it.
	exposed map[string]sets.Set[string]

	mu sync.Mutex
	// admitted has the screened pools, each with the NodeClaims whose drift may show. One that drifts later is hidden.
	admitted map[string]sets.Set[string]
	// drifted has what the state's controller was last told of each drifted NodeClaim, which it may have yet to store.
	drifted map[string]telling
	wake    func(nodeClaim string)
}

type telling struct {
	pool  string
	shown bool
}

// NewGate returns a Gate that screens no pool yet. The cluster state is asked for once controllers run.
func NewGate(pools *nodepoolstate.Provider, cluster func() *state.Cluster) *Gate {
	return &Gate{pools: pools, cluster: cluster, drifted: map[string]telling{}, wake: func(string) {}}
}

// Decorate is the package's Decorate, with pools that open for their urgent nodes and for those whose turn it is.
func (g *Gate) Decorate(inner client.Client, policies v1alpha1.Store[*v1alpha1.DriftPolicy], clk clock.PassiveClock, recorder events.Recorder) client.Client {
	return &view{Client: inner, policies: policies, clock: clk, recorder: recorder, gate: g}
}

// Start implements source.Source for the state's NodeClaim controller, which it wakes when a NodeClaim is to be shown or hidden.
func (g *Gate) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wake = func(name string) { queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) }
	return nil
}

// String is how the controller's log names the source.
func (g *Gate) String() string { return "drift gate" }

// screen edits a NodeClaim on its way to the cluster state. It is empty if it was not found.
func (g *Gate) screen(name string, nodeClaim *karpv1.NodeClaim) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !isDrifted(nodeClaim) {
		delete(g.drifted, name)
		return
	}
	pool := nodeClaim.Labels[karpv1.NodePoolLabelKey]
	shown := g.mayShow(pool, name)
	g.drifted[name] = telling{pool: pool, shown: shown}
	if !shown {
		nodeClaim.Status.Conditions = lo.Reject(nodeClaim.Status.Conditions, func(c status.Condition, _ int) bool { return c.Type == karpv1.ConditionTypeDrifted })
	}
}

func (g *Gate) mayShow(pool, nodeClaim string) bool {
	admitted, screened := g.admitted[pool]
	return !screened || admitted.Has(nodeClaim)
}

// open returns the pools, of those that each policy would close, whose budgets may stay as they are.
func (g *Gate) open(ctx context.Context, policies []*v1alpha1.DriftPolicy, pools map[string][]*karpv1.NodePool, now time.Time) sets.Set[string] {
	verdicts := g.judge(ctx, policies, pools, now)
	if len(verdicts) == 0 && len(g.exposed) == 0 {
		return nil
	}
	// What the controller was told is read before the state, so that nothing is missed on its way from one to the other.
	exposed := g.admit(lo.MapValues(verdicts, func(v verdict, _ string) sets.Set[string] { return v.admitted }))
	for node := range g.cluster().Nodes() {
		if node.NodeClaim == nil || !isDrifted(node.NodeClaim) {
			continue
		}
		if names, screened := exposed[node.NodeClaim.Labels[karpv1.NodePoolLabelKey]]; screened {
			names.Insert(node.NodeClaim.Name)
		}
	}
	opened := sets.New[string]()
	for pool, v := range verdicts {
		if before, screened := g.exposed[pool]; screened && len(v.admitted) > 0 && !before.Union(exposed[pool]).HasAny(v.kept...) {
			opened.Insert(pool)
		}
	}
	g.exposed = exposed
	return opened
}

// admit changes what may show. For each screened pool it returns that, and what has been shown and not yet hidden.
func (g *Gate) admit(admitted map[string]sets.Set[string]) map[string]sets.Set[string] {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted = admitted
	exposed := lo.MapValues(admitted, func(names sets.Set[string], _ string) sets.Set[string] { return names.Clone() })
	for name, told := range g.drifted {
		if names, screened := exposed[told.pool]; screened && told.shown {
			names.Insert(name)
		}
		if told.shown != g.mayShow(told.pool, name) {
			g.wake(name)
		}
	}
	return exposed
}

// isDrifted does not use StatusConditions, which may write to the NodeClaim.
func isDrifted(nodeClaim *karpv1.NodeClaim) bool {
	return slices.ContainsFunc(nodeClaim.Status.Conditions, func(c status.Condition) bool { return c.Type == karpv1.ConditionTypeDrifted && c.IsTrue() })
}
