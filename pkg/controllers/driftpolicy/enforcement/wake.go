package enforcement

import (
	"context"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// allPolicies includes the object itself if it is a policy, for one that has just been deleted.
func (c *Controller) allPolicies(ctx context.Context, object client.Object) []reconcile.Request {
	policies, _ := c.policies.List(ctx)
	if policy, ok := object.(*v1alpha1.DriftPolicy); ok {
		policies = append(policies, policy)
	}
	return lo.Map(policies, func(policy *v1alpha1.DriftPolicy, _ int) reconcile.Request { return requestFor(policy) })
}

// policiesOfNode returns those that may select the pool of a Node or NodeClaim, so that a roll of one pool costs the others nothing.
func (c *Controller) policiesOfNode(ctx context.Context, node client.Object) []reconcile.Request {
	nodePool := &karpv1.NodePool{}
	if err := c.kubeClient.Get(ctx, client.ObjectKey{Name: node.GetLabels()[karpv1.NodePoolLabelKey]}, nodePool); err != nil {
		return c.allPolicies(ctx, node)
	}
	policies, _ := c.policies.List(ctx)
	return lo.FilterMap(policies, func(policy *v1alpha1.DriftPolicy, _ int) (reconcile.Request, bool) {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.NodePoolSelector)
		return requestFor(policy), err != nil || selector.Matches(labels.Set(nodePool.Labels))
	})
}

func requestFor(policy *v1alpha1.DriftPolicy) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(policy)}
}
