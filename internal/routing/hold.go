package routing

import (
	"context"
	"slices"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
)

// disruptionController is the name that upstream's controller puts in its context.
const disruptionController = "disruption"

// DecorateCoreClient keeps pools ready through an invalid edit, and stops their drift while a trial is halted.
func (r *Router) DecorateCoreClient(inner client.Client) client.Client {
	return &holding{Client: inner, router: r}
}

type holding struct {
	client.Client
	router *Router
}

// Get gives a class that is not ready the conditions of its stable revision. Core reads a class only for its pools' conditions.
func (h *holding) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := h.Client.Get(ctx, key, object, options...)
	class, wanted := object.(*awsv1.EC2NodeClass)
	if err != nil || !wanted || ready(class) {
		return err
	}
	stable, err := h.router.stableClass(ctx, class)
	if err == nil {
		class.Status.Conditions = stable.Status.Conditions
	}
	return err
}

// List shows the disruption controller a budget of zero for drift in each pool whose trial is halted.
// Clearing Drifted would do the same, at a write for every node.
func (h *holding) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := h.Client.List(ctx, list, options...); err != nil {
		return err
	}
	pools, ok := list.(*karpv1.NodePoolList)
	if !ok || injection.GetControllerName(ctx) != disruptionController {
		return nil
	}
	// While policies cannot be read, no node is drifted for its revision.
	policies, _ := h.router.policies.List(ctx)
	for i := range pools.Items {
		if pool := &pools.Items[i]; release.DriftHeld(policies, pool) != "" {
			// Concat copies: the list may share its slices with the cache.
			pool.Spec.Disruption.Budgets = slices.Concat(pool.Spec.Disruption.Budgets, []karpv1.Budget{
				{Nodes: "0", Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonDrifted}},
			})
		}
	}
	return nil
}
