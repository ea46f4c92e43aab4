package kubelet

import (
	"context"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// drainInterval spaces the attempts on one node, however often the simulated EKS asks.
const drainInterval = time.Second

// Ready reports whether an instance has a Ready Node, which EKS waits for when it updates a node group.
func (k *Kubelet) Ready(_ context.Context, instanceID string) bool {
	node := k.nodeOf(instanceID)
	return node != nil && cluster.NodeReady(node)
}

// Drain makes one pass as EKS would: it cordons and evicts, honouring PodDisruptionBudgets but not Karpenter's annotations.
func (k *Kubelet) Drain(ctx context.Context, instanceID string) (done bool) {
	node := k.nodeOf(instanceID)
	if node == nil {
		return true
	}
	pods := lo.Reject(k.podsOn(node.Name), func(pod *corev1.Pod, _ int) bool {
		owner := metav1.GetControllerOf(pod)
		return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
	})
	if node.Spec.Unschedulable && len(pods) == 0 {
		return true
	}
	if !k.drainIsDue(instanceID) {
		return false
	}
	_, err := k.options.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	if err != nil {
		k.options.Log.Error("cordoning for EKS", "node", node.Name, "error", err)
		return false
	}
	for _, pod := range pods {
		if err := k.evict(ctx, pod); err != nil {
			k.options.Log.Info("eviction for EKS was refused", "pod", pod.Name, "error", err)
		}
	}
	return false
}

func (k *Kubelet) evict(ctx context.Context, pod *corev1.Pod) error {
	// The typed client would wait out a Retry-After, and hold up the simulated AWS.
	return k.options.Client.CoreV1().RESTClient().Post().MaxRetries(0).
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}).Do(ctx).Error()
}

func (k *Kubelet) drainIsDue(instanceID string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.drainedAt[instanceID]) < drainInterval {
		return false
	}
	k.drainedAt[instanceID] = time.Now()
	return true
}

func (k *Kubelet) nodeOf(instanceID string) *corev1.Node {
	k.mu.Lock()
	name, _ := lo.FindKeyBy(k.machines, func(_ string, m machine) bool { return m.instanceID == instanceID })
	k.mu.Unlock()
	node, _ := k.nodes.Get(name) // Its only error is that there is no such Node.
	return node
}
