package requesteddrift

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Upstream evaluates a NodeClaim when it, its pool or its class changes, and otherwise every five minutes.
// This file adds the two occasions that a request needs: a change to the Node, and the arrival of a time.

// longestAlarm bounds how long an alarm outlives its NodeClaim. One that rings early is set again.
const longestAlarm = time.Hour

// NodeSource wakes a controller of NodeClaims when the request on a Node changes.
func NodeSource(informers cache.Cache, kubeClient client.Client, cloudProvider cloudprovider.CloudProvider) source.Source {
	changed := func(before, after map[string]string) bool {
		return before[apis.DriftRequestedAnnotationKey] != after[apis.DriftRequestedAnnotationKey] ||
			before[apis.VoluntaryDisruptionAnnotationKey] != after[apis.VoluntaryDisruptionAnnotationKey]
	}
	return source.Kind[client.Object](informers, &corev1.Node{}, nodeclaimutils.NodeEventHandler(kubeClient, cloudProvider), predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return changed(nil, e.Object.GetAnnotations()) },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return changed(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations())
		},
		DeleteFunc: func(event.DeleteEvent) bool { return false },
	})
}

// Alarms is a source that wakes a controller of NodeClaims when a request's time comes. It has a queue of its own,
// because the controller's forgets a delayed item whenever the same item is handled sooner.
type Alarms struct {
	waiting workqueue.TypedDelayingInterface[string]
}

// NewAlarms returns a source with no alarm set. Nothing needs restoring: upstream evaluates every NodeClaim when it starts.
func NewAlarms(clk clock.WithTicker) *Alarms {
	return &Alarms{waiting: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[string]{Clock: clk})}
}

func (a *Alarms) set(nodeClaim string, delay time.Duration) {
	a.waiting.AddAfter(nodeClaim, min(delay, longestAlarm))
}

// Start implements source.Source.
func (a *Alarms) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	context.AfterFunc(ctx, a.waiting.ShutDown)
	go func() {
		for name, closed := a.waiting.Get(); !closed; name, closed = a.waiting.Get() {
			a.waiting.Done(name)
			queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
		}
	}()
	return nil
}

// String is how the controller's log names the source.
func (a *Alarms) String() string { return "drift request alarms" }
