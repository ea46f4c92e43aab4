package drain

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// CordonedBy returns the owner, as Kind/name, for which we cordoned a node. It is empty if we did not.
func CordonedBy(node *corev1.Node) string {
	return node.Annotations[apis.CordonedByAnnotationKey]
}

// Cordon makes a node unschedulable on behalf of an owner, written as Kind/name.
// A node that is already cordoned stays its cordoner's, so that Uncordon never undoes someone else's.
func (d *Drainer) Cordon(ctx context.Context, node *corev1.Node, owner string) error {
	if node.Spec.Unschedulable {
		return nil
	}
	stored := node.DeepCopy()
	kube.Cordon(node, owner)
	if err := d.patch(ctx, node, stored); err != nil {
		return fmt.Errorf("cordoning node %s, %w", node.Name, err)
	}
	return nil
}

// MarkedBy reports whether Uncordon has anything to undo for an owner. A drain also takes a node that someone else
// cordoned out of load balancers.
func MarkedBy(node *corev1.Node, owner string) bool {
	return owner != "" && (CordonedBy(node) == owner || kube.ExcludedBy(node) == owner)
}

// Uncordon undoes the owner's cordon and exclusion from load balancers, and no other.
func (d *Drainer) Uncordon(ctx context.Context, node *corev1.Node, owner string) error {
	if !MarkedBy(node, owner) {
		return nil
	}
	stored := node.DeepCopy()
	if CordonedBy(node) == owner {
		kube.Uncordon(node)
	}
	if kube.ExcludedBy(node) == owner {
		kube.Include(node)
	}
	if err := d.patch(ctx, node, stored); err != nil {
		return fmt.Errorf("uncordoning node %s, %w", node.Name, err)
	}
	return nil
}

// patch is optimistic, because ownership was decided from a cached node.
func (d *Drainer) patch(ctx context.Context, node, stored *corev1.Node) error {
	err := d.kubeClient.Patch(ctx, node, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
	if err != nil {
		stored.DeepCopyInto(node)
	}
	return client.IgnoreNotFound(err)
}
