// Package podcache gathers what package workloads judges, from the operator's cache.
package podcache

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
)

// Reader reads every pod of the cluster.
type Reader struct {
	Client client.Reader
	// Store is the pod informer's. Without it, as in a controller that no manager runs, the client lists the pods.
	// That copies each of them even with UnsafeDisableDeepCopy, which takes longer than judging them.
	Store toolscache.Store
}

// StoreOf returns the store of the pods that a manager caches. The manager fills it before it starts any controller.
func StoreOf(ctx context.Context, informers cache.Informers) (toolscache.Store, error) {
	informer, err := informers.GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return nil, fmt.Errorf("getting informer of pods, %w", err)
	}
	shared, ok := informer.(toolscache.SharedInformer)
	if !ok {
		return nil, fmt.Errorf("informer of pods is a %T, which has no store", informer)
	}
	return shared.GetStore(), nil
}

// Observe returns the cache's own pods, which must not be changed. The caller adds the nodes.
func (r Reader) Observe(ctx context.Context) (workloads.Observation, error) {
	namespaces := &corev1.NamespaceList{}
	if err := r.Client.List(ctx, namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return workloads.Observation{}, fmt.Errorf("listing namespaces, %w", err)
	}
	ignored := lo.FilterMap(lo.ToSlicePtr(namespaces.Items), func(n *corev1.Namespace, _ int) (string, bool) { return n.Name, workloads.OptedOut(n) })
	pods, err := r.pods(ctx)
	return workloads.Observation{Pods: pods, IgnoredNamespaces: sets.New(ignored...)}, err
}

func (r Reader) pods(ctx context.Context) ([]*corev1.Pod, error) {
	if r.Store != nil {
		return lo.Map(r.Store.List(), func(object any, _ int) *corev1.Pod { return object.(*corev1.Pod) }), nil
	}
	list := &corev1.PodList{}
	if err := r.Client.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing pods, %w", err)
	}
	return lo.ToSlicePtr(list.Items), nil
}
