package environment

import (
	"path/filepath"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// ExpectApplied creates objects, or replaces their specs and adds their labels and annotations.
func (env *Environment) ExpectApplied(objects ...client.Object) {
	env.succeed(cluster.Apply(env.Context, env.Client, objects...))
}

// ExpectAppliedFile applies a manifest, refusing unknown fields. A relative path starts at the root of the checkout.
func (env *Environment) ExpectAppliedFile(path string) []client.Object {
	if !filepath.IsAbs(path) {
		path = filepath.Join(env.Root, path)
	}
	objects, err := cluster.ApplyFile(env.Context, env.Client, path)
	env.succeed(err)
	return objects
}

// ExpectDeleted deletes objects, without waiting for their finalizers.
func (env *Environment) ExpectDeleted(objects ...client.Object) {
	for _, object := range objects {
		env.succeed(client.IgnoreNotFound(env.Client.Delete(env.Context, object)))
	}
}

// ExpectPatched refreshes an object, lets edit change it, and sends the difference.
func (env *Environment) ExpectPatched(object client.Object, edit func()) {
	env.succeed(cluster.Patch(env.Context, env.Client, object, edit))
}

// ExpectAnnotated sets one annotation.
func (env *Environment) ExpectAnnotated(object client.Object, key, value string) {
	env.succeed(cluster.Annotate(env.Context, env.Client, object, key, value))
}

// ExpectUnannotated removes one annotation.
func (env *Environment) ExpectUnannotated(object client.Object, key string) {
	env.succeed(cluster.Patch(env.Context, env.Client, object, func() {
		object.SetAnnotations(lo.OmitByKeys(object.GetAnnotations(), []string{key}))
	}))
}

// Get refreshes an object in place.
func (env *Environment) Get(object client.Object) error {
	return cluster.Refresh(env.Context, env.Client, object)
}

// Current returns an object's current state, and leaves the argument as it is.
func Current[T client.Object](env *Environment, object T) T {
	current, _ := object.DeepCopyObject().(T)
	env.succeed(env.Get(current))
	return current
}

// Nodes lists the nodes with these labels, in order of name.
func (env *Environment) Nodes(labels map[string]string) []corev1.Node {
	nodes, err := cluster.Nodes(env.Context, env.Client, labels)
	env.succeed(err)
	return nodes
}

// NodeClaims lists the claims with these labels, in order of name.
func (env *Environment) NodeClaims(labels map[string]string) []karpv1.NodeClaim {
	claims, err := cluster.NodeClaims(env.Context, env.Client, labels)
	env.succeed(err)
	return claims
}

// Pods lists a deployment's pods, in order of name.
func (env *Environment) Pods(deployment *appsv1.Deployment) []corev1.Pod {
	pods, err := cluster.Pods(env.Context, env.Client, deployment)
	env.succeed(err)
	return pods
}

// Events lists the events about an object, which need no longer exist.
func (env *Environment) Events(object client.Object) []corev1.Event {
	kind, err := env.Client.GroupVersionKindFor(object)
	env.succeed(err)
	var events corev1.EventList
	env.succeed(env.Client.List(env.Context, &events, client.MatchingFields{"involvedObject.kind": kind.Kind, "involvedObject.name": object.GetName()}))
	// An earlier spec may have used the name.
	return lo.Filter(events.Items, func(event corev1.Event, _ int) bool {
		return object.GetUID() == "" || event.InvolvedObject.UID == object.GetUID()
	})
}

// WatchReady records the lowest number of Ready pods that a deployment has from now on.
func (env *Environment) WatchReady(deployment *appsv1.Deployment) *cluster.ReadyWatcher {
	watcher, err := cluster.WatchReady(env.Context, env.Client, deployment)
	env.succeed(err)
	return watcher
}
