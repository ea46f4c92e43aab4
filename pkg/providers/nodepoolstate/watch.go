package nodepoolstate

import (
	"context"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// EnqueueAll wakes every NodePool, since a change to one policy can hand any of them to another.
func EnqueueAll(kubeClient client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		nodePools := &karpv1.NodePoolList{}
		if err := kubeClient.List(ctx, nodePools); err != nil {
			log.FromContext(ctx).Error(err, "failed listing nodepools")
		}
		return lo.Map(nodePools.Items, func(nodePool karpv1.NodePool, _ int) reconcile.Request {
			return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&nodePool)}
		})
	})
}

// burstWindow is how long EnqueueBatched gathers events.
const burstWindow = 250 * time.Millisecond

// EnqueueBatched answers a burst of events with one reconcile. Each observes a whole pool, and one request drifts all its nodes at once.
func EnqueueBatched(requestsFor handler.MapFunc) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, object client.Object, q queue) {
		for _, request := range requestsFor(ctx, object) {
			q.AddAfter(request, burstWindow)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue(ctx, e.Object, q) },
	}
}

// RetryWithin caps a controller's back-off. The default grows to a quarter of an hour, so that one eviction which a webhook
// keeps refusing would make every pool of the policy late for its windows and grace periods.
func RetryWithin(longest time.Duration) controller.Options {
	return controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, longest)}
}

// DriftChanged passes the events of NodeClaims that are drifted or have just stopped being so, and drops those of a pool at rest.
func DriftChanged() predicate.Predicate {
	return beforeOrAfter(func(object client.Object) bool {
		nodeClaim, ok := object.(*karpv1.NodeClaim)
		return ok && nodeClaim.StatusConditions(status.WithObservedOnly()).IsTrue(karpv1.ConditionTypeDrifted)
	})
}

// CordonChanged passes the events of Nodes that a DriftPolicy has cordoned or has just released.
func CordonChanged() predicate.Predicate {
	return beforeOrAfter(func(object client.Object) bool {
		node, ok := object.(*corev1.Node)
		return ok && HasCordon(node)
	})
}

// HasCordon reports whether a Node has any trace of a DriftPolicy's cordon.
func HasCordon(node *corev1.Node) bool {
	return drift.IsPolicyOwner(drain.CordonedBy(node)) || isTainted(node)
}

func beforeOrAfter(matches func(client.Object) bool) predicate.Predicate {
	funcs := predicate.NewPredicateFuncs(matches)
	funcs.UpdateFunc = func(e event.UpdateEvent) bool { return matches(e.ObjectOld) || matches(e.ObjectNew) }
	return funcs
}
