package routing

import (
	"context"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// AsClassEvents handles policies by telling a handler of EC2NodeClasses about each class whose images change.
// Upstream would otherwise notice only at its next periodic reconcile.
func AsClassEvents(classes handler.EventHandler) handler.EventHandler {
	notify := func(ctx context.Context, before, after client.Object, q queue) {
		was, _ := before.(*v1alpha1.AMIPolicy)
		is, _ := after.(*v1alpha1.AMIPolicy)
		for _, name := range release.Rerouted(was, is) {
			classes.Generic(ctx, event.GenericEvent{Object: &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: name}}}, q)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { notify(ctx, nil, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { notify(ctx, e.ObjectOld, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { notify(ctx, e.Object, nil, q) },
	}
}
