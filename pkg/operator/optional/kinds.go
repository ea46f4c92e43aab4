// Package optional reads kinds whose CRD and roles may be absent, added later or removed.
//
// It does not use the manager's cache, where one informer that cannot sync makes the whole operator unready.
// Nor does it use an informer of its own, which would keep serving old objects without saying that it had lost access.
package optional

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Kinds hands out one Kind per type, so that features share a watch. Use it only before the manager starts.
type Kinds struct {
	manager   manager.Manager
	client    client.WithWatch
	mapper    *meta.DefaultRESTMapper
	discovery rest.Interface
	kinds     map[schema.GroupVersionKind]manager.Runnable
}

// NewKinds returns an empty set whose kinds start and stop with the manager.
func NewKinds(mgr manager.Manager) (*Kinds, error) {
	// A fixed mapper, so that our misses never reset upstream's, and no second copy of discovery is kept.
	mapper := meta.NewDefaultRESTMapper(nil)
	uncached, err := client.NewWithWatch(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mapper})
	if err != nil {
		return nil, fmt.Errorf("creating client for optional kinds, %w", err)
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating discovery client, %w", err)
	}
	return &Kinds{
		manager: mgr, client: uncached, mapper: mapper, discovery: discoveryClient.RESTClient(),
		kinds: map[schema.GroupVersionKind]manager.Runnable{},
	}, nil
}

// For returns the Kind that serves objects of the prototype's type, which must be cluster-scoped.
func For[T client.Object](kinds *Kinds, prototype T) (*Kind[T], error) {
	gvk, err := apiutil.GVKForObject(prototype, kinds.client.Scheme())
	if err != nil {
		return nil, fmt.Errorf("finding kind of %T, %w", prototype, err)
	}
	if existing, ok := kinds.kinds[gvk].(*Kind[T]); ok {
		return existing, nil
	}
	kinds.mapper.Add(gvk, meta.RESTScopeRoot)
	kind := newKind[T](gvk, kinds.client, func(ctx context.Context) (bool, error) { return kinds.serves(ctx, gvk) })
	kinds.kinds[gvk] = kind
	return kind, kinds.manager.Add(kind)
}

// serves asks discovery, which everyone may read. A list cannot tell: without our roles it is forbidden either way.
func (k *Kinds) serves(ctx context.Context, gvk schema.GroupVersionKind) (bool, error) {
	resources := &metav1.APIResourceList{}
	err := k.discovery.Get().AbsPath("/apis", gvk.Group, gvk.Version).Do(ctx).Into(resources)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("discovering %s, %w", gvk.GroupVersion(), err)
	}
	return slices.ContainsFunc(resources.APIResources, func(resource metav1.APIResource) bool { return resource.Kind == gvk.Kind }), nil
}

func groupResource(gvk schema.GroupVersionKind) schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	return plural.GroupResource()
}
