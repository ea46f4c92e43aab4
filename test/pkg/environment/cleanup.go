package environment

import (
	"errors"
	"fmt"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

// Cleanup returns the cluster to how it started, with the controller running. It removes our kinds, the workloads of the
// default namespace, template Secrets, and Karpenter's pools, classes and nodes. It leaves the simulated AWS's groups,
// images and faults.
func (env *Environment) Cleanup() {
	env.Kubelet.KeepFromJoining(nil)
	env.Kubelet.TurnNotReady(0, nil)
	env.Kubelet.RemoveSymptoms()
	env.Kubelet.SetBootDelay(env.options.BootDelay)
	for _, node := range env.Nodes(nil) {
		env.Kubelet.SetReady(node.Name, true)
	}
	env.succeed(env.Controller.RunOutsideCluster(env.Context))

	workloads := env.kindsOf(&policyv1.PodDisruptionBudget{}, &appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{},
		&appsv1.ReplicaSet{}, &batchv1.Job{}, &corev1.Pod{})
	env.await(func() error {
		return errors.Join(
			env.deleteAll(workloads, client.InNamespace(metav1.NamespaceDefault)),
			env.deleteAll(env.ourKinds()),
			env.deleteAll(env.kindsOf(&corev1.Secret{}), client.InNamespace(objects.Namespace), client.HasLabels{apis.Group + "/userdata"}),
			env.deleteAll(env.kindsOf(&karpv1.NodePool{}, &karpv1.NodeClaim{})),
			env.deleteAll(env.kindsOf(&corev1.Node{}), client.HasLabels{karpv1.NodePoolLabelKey}),
		)
	})
	// Classes go last, since upstream rechecks one that is still in use only after a long wait.
	env.await(func() error { return env.deleteAll(env.kindsOf(&v1.EC2NodeClass{})) })
}

// deleteAll is an error until nothing of these kinds is left.
func (env *Environment) deleteAll(kinds []schema.GroupVersionKind, options ...client.ListOption) error {
	var errs []error
	for _, kind := range kinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if err := env.Client.List(env.Context, list, options...); !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
		for _, object := range list.Items {
			errs = append(errs, fmt.Errorf("%s %s still exists, with the finalizers %q", kind.Kind, object.Name, object.Finalizers))
			if object.DeletionTimestamp == nil {
				object.SetGroupVersionKind(kind)
				errs = append(errs, client.IgnoreNotFound(env.Client.Delete(env.Context, &object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
			}
		}
	}
	return errors.Join(errs...)
}

func (env *Environment) kindsOf(examples ...client.Object) []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(examples))
	for i, example := range examples {
		var err error
		kinds[i], err = env.Client.GroupVersionKindFor(example)
		env.succeed(err)
	}
	return kinds
}

func (env *Environment) ourKinds() []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for kind := range env.Client.Scheme().AllKnownTypes() {
		if kind.Group == apis.Group && env.Client.Scheme().Recognizes(kind.GroupVersion().WithKind(kind.Kind+"List")) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
