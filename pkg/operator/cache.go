package operator

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// dropManagedFields keeps managedFields out of the cached copies of the kinds that grow with the cluster. No controller
// reads them, and a write without them leaves them as they are. It is for Run alone: another program's controllers may.
func dropManagedFields(ctx context.Context, informers cache.Informers) error {
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.Node{}, &karpv1.NodeClaim{}} {
		informer, err := informers.GetInformer(ctx, kind)
		if err != nil {
			return fmt.Errorf("getting informer of %T, %w", kind, err)
		}
		// Upstream builds the cache, and takes no options for it.
		shared, ok := informer.(toolscache.SharedInformer)
		if !ok {
			return fmt.Errorf("informer of %T is a %T, which takes no transform", kind, informer)
		}
		if err := shared.SetTransform(cache.TransformStripManagedFields()); err != nil {
			return fmt.Errorf("setting transform of %T, %w", kind, err)
		}
	}
	return nil
}
