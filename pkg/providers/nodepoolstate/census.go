package nodepoolstate

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// workloadKeyLength is how much of a controller's UID names it. Two that share it are counted as one workload.
const workloadKeyLength = 8

// Census counts the pods that come back elsewhere when their node goes. A Job's are left out, since they may finish instead.
func (p *Provider) Census(ctx context.Context) (drift.Census, error) {
	pods := &corev1.PodList{}
	if err := p.cached.List(ctx, pods, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing pods, %w", err)
	}
	census := drift.Census{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.Kind == "Job" || !podutils.IsReschedulable(pod) {
			continue
		}
		key := lo.Substring(string(owner.UID), 0, workloadKeyLength)
		count := census[key]
		if kube.PodReady(pod) && podutils.IsActive(pod) {
			count.Ready++
		} else {
			// The same pod is named whatever the order of the list.
			count.Unready = max(count.Unready, client.ObjectKeyFromObject(pod).String())
		}
		if pod.Spec.NodeName != "" {
			count.Nodes = append(count.Nodes, pod.Spec.NodeName)
		}
		census[key] = count
	}
	return census, nil
}
