// Package driftmark marks each NodePool with the DriftPolicy that governs it, so that it stays closed if that is unreadable or gone.
package driftmark

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
)

const (
	conflictRetry = 100 * time.Millisecond
	// No event says that policies are readable again if there turn out to be none.
	unreadableRetry = 10 * time.Second
)

// Controller keeps the DriftPolicy part of the governed-by annotation.
type Controller struct {
	kubeClient client.Client
	policies   v1alpha1.Store[*v1alpha1.DriftPolicy]
	parser     *drift.Parser
}

func NewController(kubeClient client.Client, policies v1alpha1.Store[*v1alpha1.DriftPolicy]) *Controller {
	return &Controller{kubeClient: kubeClient, policies: policies, parser: &drift.Parser{}}
}

func (c *Controller) Name() string {
	return "nodepool.driftmark"
}

func (c *Controller) Reconcile(ctx context.Context, nodePool *karpv1.NodePool) (reconcile.Result, error) {
	ctx = injection.WithControllerName(ctx, c.Name())
	objects, err := c.policies.List(ctx)
	if err != nil {
		return reconcile.Result{RequeueAfter: unreadableRetry}, nil //nolint:nilerr // The store logs it once, and the mark has to stay.
	}
	policies, now, stored := c.parser.Policies(objects), time.Now(), nodePool.DeepCopy()
	var result reconcile.Result
	if missing := policies.Missing(nodePool, now); missing != nil {
		result.RequeueAfter = missing.HandBackAt.Sub(now)
	}
	if !policies.Mark(nodePool, now) {
		return result, nil
	}
	if err := c.kubeClient.Patch(ctx, nodePool, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	} else if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, fmt.Errorf("marking nodepool, %w", err)
	}
	return result, nil
}

func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		For(&karpv1.NodePool{}, builder.WithPredicates(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		WatchesRawSource(c.policies.Source(nodepoolstate.EnqueueAll(c.kubeClient), predicate.GenerationChangedPredicate{})).
		WithOptions(nodepoolstate.RetryWithin(unreadableRetry)).
		Complete(reconcile.AsReconciler(m.GetClient(), c))
}
