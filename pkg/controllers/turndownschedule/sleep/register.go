package sleep

import (
	"context"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Register watches only what should not wait for a poll. Each pass calls AWS, so a busy cluster must not cause many.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	all := c.enqueue(func(*v1alpha1.TurndownSchedule) bool { return true })
	waking := c.enqueue(func(s *v1alpha1.TurndownSchedule) bool { return s.Status.State == v1alpha1.TurndownStateWaking })
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		WatchesRawSource(c.deps.Schedules.Source(&handler.EnqueueRequestForObject{}, predicate.GenerationChangedPredicate{})).
		// One schedule's edit can settle another's conflict.
		WatchesRawSource(c.deps.Schedules.Source(all, predicate.GenerationChangedPredicate{})).
		Watches(&karpv1.NodePool{}, all, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&corev1.Node{}, waking, builder.WithPredicates(predicate.Funcs{
			UpdateFunc: func(e event.UpdateEvent) bool { return isReadyGroupNode(e.ObjectNew) && !isReadyGroupNode(e.ObjectOld) },
			CreateFunc: func(e event.CreateEvent) bool { return isReadyGroupNode(e.Object) },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
		})).
		Complete(c)
}

func (c *Controller) enqueue(wanted func(*v1alpha1.TurndownSchedule) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		schedules, _ := c.deps.Schedules.List(ctx) // They are all delivered again when they can be read.
		return lo.FilterMap(schedules, func(s *v1alpha1.TurndownSchedule, _ int) (reconcile.Request, bool) {
			return reconcile.Request{NamespacedName: client.ObjectKeyFromObject(s)}, wanted(s)
		})
	})
}

func isReadyGroupNode(object client.Object) bool {
	node, ok := object.(*corev1.Node)
	return ok && node.Labels[karpv1.NodePoolLabelKey] == "" && kube.NodeReady(node)
}
