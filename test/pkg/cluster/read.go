// Package cluster reads and writes a sandbox's objects, for both the test environment and the demo.
package cluster

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Refresh replaces an object with its current state. A plain Get would keep fields and map keys that have been removed.
func Refresh(ctx context.Context, c client.Client, object client.Object) error {
	value := reflect.ValueOf(object).Elem()
	fresh, _ := reflect.TypeAssert[client.Object](reflect.New(value.Type()))
	fresh.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), fresh); err != nil {
		return err
	}
	value.Set(reflect.ValueOf(fresh).Elem())
	return nil
}

// Nodes lists the nodes with these labels, in order of name.
func Nodes(ctx context.Context, c client.Client, labels map[string]string) ([]corev1.Node, error) {
	var list corev1.NodeList
	err := c.List(ctx, &list, client.MatchingLabels(labels))
	return list.Items, err
}

// NodeClaims lists the claims with these labels, in order of name.
func NodeClaims(ctx context.Context, c client.Client, labels map[string]string) ([]karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	err := c.List(ctx, &list, client.MatchingLabels(labels))
	return list.Items, err
}

// Pods lists a deployment's pods, in order of name.
func Pods(ctx context.Context, c client.Client, deployment *appsv1.Deployment) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.List(ctx, &list, podsOf(deployment))
	return list.Items, err
}

// SettledNodes lists nodes, with an error unless there are exactly count, and all are in service and staying.
func SettledNodes(ctx context.Context, c client.Client, labels map[string]string, count int) ([]corev1.Node, error) {
	nodes, err := Nodes(ctx, c, labels)
	if err != nil {
		return nil, err
	}
	if len(nodes) != count {
		return nil, fmt.Errorf("%d nodes have the labels %v, not %d", len(nodes), labels, count)
	}
	for _, node := range nodes {
		switch {
		case node.DeletionTimestamp != nil:
			return nil, fmt.Errorf("node %s is being deleted", node.Name)
		case !NodeReady(&node):
			return nil, fmt.Errorf("node %s is not Ready", node.Name)
		case node.Labels[karpv1.NodePoolLabelKey] != "" && node.Labels[karpv1.NodeInitializedLabelKey] != "true":
			return nil, fmt.Errorf("node %s is not initialized", node.Name)
		}
	}
	return nodes, nil
}

// RolledOut is an error unless every replica of a deployment is current and Ready.
func RolledOut(ctx context.Context, c client.Client, deployment *appsv1.Deployment) error {
	var current appsv1.Deployment
	if err := c.Get(ctx, client.ObjectKeyFromObject(deployment), &current); err != nil {
		return err
	}
	want, status := *current.Spec.Replicas, current.Status
	if status.ObservedGeneration < current.Generation || status.Replicas != want || status.UpdatedReplicas != want || status.ReadyReplicas != want {
		return fmt.Errorf("deployment %s wants %d replicas, and has %d, of which %d are updated and %d ready",
			current.Name, want, status.Replicas, status.UpdatedReplicas, status.ReadyReplicas)
	}
	return nil
}

// NodeReady reports whether a node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// PodReady reports whether a pod is Ready and not terminating.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func podsOf(deployment *appsv1.Deployment) *client.ListOptions {
	options := &client.ListOptions{Namespace: deployment.Namespace}
	client.MatchingLabels(deployment.Spec.Selector.MatchLabels).ApplyToList(options)
	return options
}
