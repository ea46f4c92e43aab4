// Package driftcordon cordons the drifted nodes that do-not-disrupt pods hold, and undoes its own cordons.
package driftcordon

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
)

const (
	conflictRetry = 100 * time.Millisecond
	// Pods, budgets and windows are polled, and only while a node is drifted.
	pollInterval = 10 * time.Second
)

// Controller works pool by pool, because the cap on cordons is per pool.
type Controller struct {
	kubeClient client.Client
	policies   v1alpha1.Store[*v1alpha1.DriftPolicy]
	parser     *drift.Parser
	state      *nodepoolstate.Provider
	clock      clock.Clock
	recorder   events.Recorder
}

func NewController(kubeClient client.Client, policies v1alpha1.Store[*v1alpha1.DriftPolicy], state *nodepoolstate.Provider, clk clock.Clock, recorder events.Recorder) *Controller {
	return &Controller{kubeClient: kubeClient, policies: policies, parser: &drift.Parser{}, state: state, clock: clk, recorder: recorder}
}

func (c *Controller) Name() string {
	return "nodepool.driftcordon"
}

func (c *Controller) Reconcile(ctx context.Context, nodePool *karpv1.NodePool) (reconcile.Result, error) {
	ctx = injection.WithControllerName(ctx, c.Name())
	objects, unreadable := c.policies.List(ctx)
	policies := c.parser.Policies(objects)
	policy := policies.Governing(nodePool)
	if policy == nil || !policy.AsksForCordons() {
		// This is the path of a pool that has not opted in, so it stays cheap.
		if cordoned, err := c.hasCordons(ctx, nodePool); err != nil || !cordoned {
			return reconcile.Result{}, err
		}
	}
	pool, err := c.state.Observe(ctx, nodePool)
	if err != nil {
		return reconcile.Result{}, err
	}
	var wanted drift.Cordons
	if unreadable != nil || policies.Missing(nodePool, c.clock.Now()) != nil {
		wanted = drift.KeepCordons(pool)
	} else if policy != nil {
		wanted = policy.PlanCordons(pool, c.clock.Now())
	}

	switch err := c.apply(ctx, pool, wanted); {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	case err != nil || pool.Count().Drifted == 0:
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	}
}

func (c *Controller) hasCordons(ctx context.Context, nodePool *karpv1.NodePool) (bool, error) {
	nodes := &corev1.NodeList{}
	if err := c.kubeClient.List(ctx, nodes, client.MatchingLabels{karpv1.NodePoolLabelKey: nodePool.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing nodes, %w", err)
	}
	for i := range nodes.Items {
		if nodepoolstate.HasCordon(&nodes.Items[i]) {
			return true, nil
		}
	}
	return false, nil
}

func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	itsPool := nodepoolstate.EnqueueBatched(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: object.GetLabels()[karpv1.NodePoolLabelKey]}}}
	})
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		For(&karpv1.NodePool{}, builder.WithPredicates(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.GenerationChangedPredicate{}))).
		Watches(&karpv1.NodeClaim{}, itsPool, builder.WithPredicates(nodepoolstate.DriftChanged())).
		Watches(&corev1.Node{}, itsPool, builder.WithPredicates(nodepoolstate.CordonChanged())).
		WatchesRawSource(c.policies.Source(nodepoolstate.EnqueueAll(c.kubeClient), predicate.GenerationChangedPredicate{})).
		WithOptions(nodepoolstate.RetryWithin(pollInterval)).
		Complete(reconcile.AsReconciler(m.GetClient(), c))
}
