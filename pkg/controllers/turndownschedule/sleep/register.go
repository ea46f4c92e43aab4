package sleep

import (
	"context"
	"errors"
	"sync"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Register watches only what should not wait for a poll. Each pass calls AWS, so a busy cluster must not cause many.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	all := c.enqueue(func(*v1alpha1.TurndownSchedule) bool { return true })
	waking := c.enqueue(func(s *v1alpha1.TurndownSchedule) bool { return s.Status.State == v1alpha1.TurndownStateWaking })
	built, err := controllerruntime.NewControllerManagedBy(m).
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
		Build(c)
	c.watchRequests = sync.OnceValue(func() error {
		deployments := &metav1.PartialObjectMetadata{}
		deployments.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
		takers := c.enqueue(func(s *v1alpha1.TurndownSchedule) bool { return s.Spec.KeepAwake != nil })
		return errors.Join(
			built.Watch(source.Kind[client.Object](m.GetCache(), &corev1.Namespace{}, takers, requestChanged)),
			built.Watch(source.Kind[client.Object](m.GetCache(), deployments, takers, requestChanged)),
		)
	})
	return err
}

var requestChanged = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return awakeUntil(e.Object) != "" },
	UpdateFunc: func(e event.UpdateEvent) bool { return awakeUntil(e.ObjectOld) != awakeUntil(e.ObjectNew) },
	DeleteFunc: func(e event.DeleteEvent) bool { return awakeUntil(e.Object) != "" },
}

func awakeUntil(object client.Object) string {
	return object.GetAnnotations()[apis.AwakeUntilAnnotationKey]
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
