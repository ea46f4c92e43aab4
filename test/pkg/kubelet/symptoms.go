package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

// symptomInterval is how often a pod that a rule matches is looked at. No other pod is polled.
const symptomInterval = 500 * time.Millisecond

type conditions = map[corev1.NodeConditionType]corev1.ConditionStatus

// AddSymptom applies a rule to present and future pods and nodes, which heal when it is removed. It panics if the rule is invalid.
func (k *Kubelet) AddSymptom(rule symptom.Rule) (remove func()) {
	lo.Must0(rule.Validate())
	k.mu.Lock()
	k.rules = append(k.rules, &rule)
	k.mu.Unlock()
	for _, key := range k.pods.ListKeys() {
		k.podQueue.Add(lo.Must(cache.ParseObjectName(key)))
	}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.rules = lo.Without(k.rules, &rule)
	}
}

// RemoveSymptoms removes every rule that was added. Those that an image was published with stay.
func (k *Kubelet) RemoveSymptoms() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rules = nil
}

// rulesOn returns the rules of a node's image, and then those that were added, as far as they match the node.
func (k *Kubelet) rulesOn(nodeName string, m machine) []symptom.Rule {
	k.mu.Lock()
	rules := slices.Concat(m.symptoms, lo.FromSlicePtr(k.rules))
	k.mu.Unlock()
	node := symptom.Node{Name: nodeName, ImageID: m.imageID, UserData: m.userData}
	return slices.DeleteFunc(rules, func(rule symptom.Rule) bool { return !rule.MatchesNode(node) })
}

// runPod writes the status of a pod that should be running.
func (k *Kubelet) runPod(ctx context.Context, pod *corev1.Pod, m machine) error {
	ready := !m.notReady && !slices.ContainsFunc(pod.Spec.Containers, failsReadiness)
	rules := slices.DeleteFunc(k.rulesOn(pod.Spec.NodeName, m), func(rule symptom.Rule) bool { return !rule.MatchesPod(pod) })
	if len(rules) > 0 {
		k.podQueue.AddAfter(cache.MetaObjectToName(pod), symptomInterval)
	}
	next := pod
	switch {
	case len(rules) > 0 || symptom.Advanced(pod):
		next = symptom.Advance(pod, rules, ready, time.Now())
	case pod.Status.Phase != corev1.PodRunning || cluster.PodReady(pod) != ready:
		next = running(pod, ready)
	}
	if next == pod || equality.Semantic.DeepEqual(next.Status, pod.Status) {
		return nil
	}
	_, err := k.options.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}

// postConditions sets the conditions that rules ask for, and reverses those that none asks for any longer.
func (k *Kubelet) postConditions(ctx context.Context, b *boot, m machine) error {
	var wanted conditions
	for _, rule := range k.rulesOn(b.node.Name, m) {
		if time.Since(b.joined) >= rule.After {
			wanted = lo.Assign(wanted, rule.Conditions)
		}
	}
	if maps.Equal(wanted, b.postedConditions) {
		return nil
	}
	var changed []corev1.NodeCondition
	for conditionType, status := range lo.Assign(b.postedConditions, wanted) {
		if !lo.HasKey(wanted, conditionType) {
			status = conditionStatus(status != corev1.ConditionTrue)
		}
		if status != b.postedConditions[conditionType] {
			changed = append(changed, corev1.NodeCondition{
				Type: conditionType, Status: status, Reason: "Simulated", LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			})
		}
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":%s}}`, lo.Must(json.Marshal(changed)))
	_, err := k.options.Client.CoreV1().Nodes().Patch(ctx, b.node.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("posting node conditions, %w", err)
	}
	b.postedConditions = wanted
	return nil
}
