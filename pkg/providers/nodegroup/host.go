package nodegroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

const appNameLabelKey = "app.kubernetes.io/name"

// ControllerNodes returns the names of the nodes that run a replica of this controller, given its own pod:
// $SYSTEM_NAMESPACE and $HOSTNAME. On the host's network that pod is not found, and the chart's default label is used.
func ControllerNodes(ctx context.Context, kubeClient client.Reader, self types.NamespacedName) (sets.Set[string], error) {
	pods := &corev1.PodList{}
	if err := kubeClient.List(ctx, pods, client.InNamespace(self.Namespace), client.HasLabels{appNameLabelKey}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the controller's pods, %w", err)
	}
	app := "karpenter"
	if i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == self.Name }); i >= 0 {
		app = pods.Items[i].Labels[appNameLabelKey]
	}
	nodes := sets.New[string]()
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Labels[appNameLabelKey] == app && podutils.IsScheduled(pod) && !podutils.IsTerminal(pod) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	return nodes, nil
}
