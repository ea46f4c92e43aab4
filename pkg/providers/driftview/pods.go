package driftview

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// releasePods gets a replacement launched during a forced node's grace period. Upstream launches capacity for the pods of
// a terminating node, but not for those that it expects to stay: do-not-disrupt pods, and pods whose budget allows nothing.
func (v *view) releasePods(ctx context.Context, node string, pods []corev1.Pod) {
	// A policy that cannot be read evicts nothing, so there is nothing to launch for.
	objects, _ := v.policies.List(ctx)
	forcing := slices.IndexFunc(objects, func(object *v1alpha1.DriftPolicy) bool {
		return slices.ContainsFunc(object.Status.NodePools, func(pool v1alpha1.DriftPoolStatus) bool {
			return pool.Forcing != nil && pool.Forcing.Node == node
		})
	})
	if forcing < 0 {
		return
	}
	forces, ignoresBudgets := drift.NewPolicy(objects[forcing]).Forces()
	if !forces {
		return
	}
	for i := range pods {
		pod := pods[i].DeepCopy()
		delete(pod.Annotations, karpv1.DoNotDisruptAnnotationKey)
		if ignoresBudgets {
			// Upstream does not consult the budgets of a pod that tolerates its taint.
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: karpv1.DisruptedTaintKey, Operator: corev1.TolerationOpExists})
		}
		pods[i] = *pod
	}
}

func nodeSelectedBy(opts []client.ListOption) string {
	selector := (&client.ListOptions{}).ApplyOptions(opts).FieldSelector
	if selector == nil {
		return ""
	}
	node, _ := selector.RequiresExactMatch("spec.nodeName")
	return node
}
