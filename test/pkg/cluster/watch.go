package cluster

import (
	"context"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadyWatcher sees every change to a deployment's pods, so that it cannot miss a dip as polling could.
type ReadyWatcher struct {
	lowest atomic.Int64
}

// WatchReady watches until the context ends.
func WatchReady(ctx context.Context, c client.WithWatch, deployment *appsv1.Deployment) (*ReadyWatcher, error) {
	var pods corev1.PodList
	if err := c.List(ctx, &pods, podsOf(deployment)); err != nil {
		return nil, fmt.Errorf("listing pods, %w", err)
	}
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, pods.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, &corev1.PodList{}, podsOf(deployment), &client.ListOptions{Raw: &raw})
		},
	})
	if err != nil {
		return nil, fmt.Errorf("watching pods, %w", err)
	}
	ready := sets.New[types.UID]()
	for _, pod := range pods.Items {
		if PodReady(&pod) {
			ready.Insert(pod.UID)
		}
	}
	w := &ReadyWatcher{}
	w.lowest.Store(int64(len(ready)))
	go w.follow(changes, ready)
	return w, nil
}

// Lowest is the least number of Ready pods that there has been. It is -1 if the watch broke, when nothing can be promised.
func (w *ReadyWatcher) Lowest() int {
	return int(w.lowest.Load())
}

func (w *ReadyWatcher) follow(changes watch.Interface, ready sets.Set[types.UID]) {
	defer changes.Stop()
	for change := range changes.ResultChan() {
		pod, ok := change.Object.(*corev1.Pod)
		switch {
		case !ok:
			w.lowest.Store(-1)
		case change.Type != watch.Deleted && PodReady(pod):
			ready.Insert(pod.UID)
		default:
			ready.Delete(pod.UID)
			w.lowest.Store(min(w.lowest.Load(), int64(len(ready))))
		}
	}
}
