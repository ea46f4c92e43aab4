package nodegroupbinding_test

import (
	"context"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	clientgotesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

// The Kubernetes side of a world. A Node has its instance's ID for a name, and so has the one pod on it.

func (w *world) newAPIServer() client.WithWatch {
	return fake.NewClientBuilder().
		// The default tracker manages fields, which would be most of these tests' time.
		WithObjectTracker(clientgotesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())).
		WithRESTMapper(meta.NewDefaultRESTMapper(nil)).
		WithStatusSubresource(&v1alpha1.NodeGroupBinding{}).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }).
		WithIndex(&storagev1.VolumeAttachment{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*storagev1.VolumeAttachment).Spec.NodeName} }).
		Build()
}

// controllerClient refuses the writes of a controller that has been killed, and evictions while a budget does.
func (w *world) controllerClient() client.Client {
	alive := func(ctx context.Context) error {
		w.onWrite()
		return ctx.Err()
	}
	return interceptor.NewClient(w.kube, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if err := w.unreadable(list); err != nil {
				return err
			}
			if _, isPods := list.(*corev1.PodList); isPods && slices.Equal(options, []client.ListOption{client.UnsafeDisableDeepCopy}) {
				w.podLists++
			}
			return c.List(ctx, list, options...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if err := alive(ctx); err != nil {
				return err
			}
			if _, isClass := o.(*awsv1.EC2NodeClass); isClass {
				if w.classPatches++; w.classPatchErr != nil {
					return w.classPatchErr
				}
			}
			return c.Patch(ctx, o, patch, options...)
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, options ...client.SubResourceUpdateOption) error {
			if err := alive(ctx); err != nil {
				return err
			}
			return c.Status().Update(ctx, o, options...)
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, _ string, pod, _ client.Object, _ ...client.SubResourceCreateOption) error {
			if err := alive(ctx); err != nil {
				return err
			}
			if w.evictions++; w.refusing.Load() {
				return apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
			}
			return c.Delete(ctx, pod)
		},
	})
}

// guardPods makes the PodDisruptionBudget "web" refuse, or allow, every eviction.
func (w *world) guardPods(refusing bool) {
	w.refusing.Store(refusing)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
	}
	w.Expect(lo.TernaryF(refusing, func() error { return w.kube.Create(w.ctx, budget) }, func() error { return w.kube.Delete(w.ctx, budget) })).To(Succeed())
}

func (w *world) runKubelets() {
	nodes := &corev1.NodeList{}
	w.Expect(w.kube.List(w.ctx, nodes)).To(Succeed())
	joined := lo.KeyBy(nodes.Items, func(node corev1.Node) string { return node.Name })
	for _, instance := range w.cloud.Instances() {
		node, hasNode := joined[instance.ID]
		switch terminated := !instance.TerminationTime.IsZero(); {
		case terminated && hasNode:
			undrained := w.kube.Delete(w.ctx, podOn(instance.ID)) == nil
			w.Expect(undrained && !w.mayLosePods).To(BeFalse(), "%s was terminated with a pod on it", instance.ID)
			w.Expect(w.kube.Delete(w.ctx, &node)).To(Succeed())
		case !terminated && !hasNode && !instance.Broken && !w.neverJoins(instance) && w.clock.Since(instance.LaunchTime) >= bootTime:
			w.Expect(w.kube.Create(w.ctx, newNode(instance.ID, corev1.ConditionTrue))).To(Succeed())
			w.Expect(w.kube.Create(w.ctx, podOn(instance.ID))).To(Succeed())
		}
	}
}

func newNode(instanceID string, ready corev1.ConditionStatus) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: instanceID},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///zone/" + instanceID},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
	}
}

func podOn(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: node},
		Spec:       corev1.PodSpec{NodeName: node},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

// Ready is for the simulated EKS too.
func (w *world) Ready(ctx context.Context, instanceID string) bool {
	node := &corev1.Node{}
	return w.kube.Get(ctx, client.ObjectKey{Name: instanceID}, node) == nil && node.Status.Conditions[0].Status == corev1.ConditionTrue
}

// Drain is for the simulated EKS.
func (w *world) Drain(ctx context.Context, instanceID string) bool {
	if w.refusing.Load() {
		return apierrors.IsNotFound(w.kube.Get(ctx, client.ObjectKeyFromObject(podOn(instanceID)), &corev1.Pod{}))
	}
	return client.IgnoreNotFound(w.kube.Delete(ctx, podOn(instanceID))) == nil
}

// adopt gives the class the status that upstream would for an alias.
func (w *world) adopt(release aws.Release) {
	w.offer(string(release.Family), lo.FilterMap(release.Family.Variants(), func(variant aws.Variant, _ int) (awsv1.AMI, bool) {
		image, ok := release.Images[variant]
		return classAMI(image, amifamily.Variant(variant.Accelerator).Requirements()), ok
	})...)
}

// pin gives the class the status that upstream would for an image that it selects by ID.
func (w *world) pin(image ec2.Image) {
	w.offer(awsv1.AMIFamilyCustom, classAMI(image, scheduling.NewRequirements()))
}

func (w *world) offer(family string, amis ...awsv1.AMI) {
	class := w.class()
	class.Spec.AMIFamily, class.Status.AMIs = &family, amis
	w.Expect(w.kube.Update(w.ctx, class)).To(Succeed())
}

func (w *world) class() *awsv1.EC2NodeClass {
	class := &awsv1.EC2NodeClass{}
	w.Expect(w.kube.Get(w.ctx, client.ObjectKey{Name: name}, class)).To(Succeed())
	return class
}

func classAMI(image ec2.Image, requirements scheduling.Requirements) awsv1.AMI {
	requirements.Add(scheduling.NewRequirement(corev1.LabelArchStable, corev1.NodeSelectorOpIn, awsv1.AWSToKubeArchitectures[image.Architecture]))
	return awsv1.AMI{ID: image.ID, Name: image.Name, Requirements: lo.Map(requirements.NodeSelectorRequirements(),
		func(r karpv1.NodeSelectorRequirementWithMinValues, _ int) corev1.NodeSelectorRequirement {
			return corev1.NodeSelectorRequirement{Key: r.Key, Operator: r.Operator, Values: r.Values}
		})}
}

// instanceTypes has the requirements of upstream's instance types that decide on an image.
type instanceTypes struct{}

func (instanceTypes) Get(_ context.Context, _ instancetype.NodeClass, name ec2types.InstanceType) (*cloudprovider.InstanceType, error) {
	info, ok := ec2.FindInstanceType(string(name))
	if !ok {
		return nil, fmt.Errorf("instance type %s not found", name)
	}
	count := func(key string, n int32) *scheduling.Requirement {
		if n == 0 {
			return scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist)
		}
		return scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, fmt.Sprint(n))
	}
	return &cloudprovider.InstanceType{Name: info.Name, Requirements: scheduling.NewRequirements(
		scheduling.NewRequirement(corev1.LabelArchStable, corev1.NodeSelectorOpIn, awsv1.AWSToKubeArchitectures[info.Architecture]),
		count(awsv1.LabelInstanceGPUCount, info.GPUs), count(awsv1.LabelInstanceAcceleratorCount, info.NeuronDevices),
	)}, nil
}

// store serves what a test puts in it. The controller only lists.
type store[T client.Object] struct {
	v1alpha1.Store[T]
	objects []T
	err     error
}

func (s *store[T]) List(context.Context) ([]T, error) {
	return lo.Ternary(s.err == nil, s.objects, nil), s.err
}

type bindingStore struct {
	v1alpha1.Store[*v1alpha1.NodeGroupBinding]
	kube client.Client
}

func (s bindingStore) List(ctx context.Context) ([]*v1alpha1.NodeGroupBinding, error) {
	list := &v1alpha1.NodeGroupBindingList{}
	err := s.kube.List(ctx, list)
	return lo.ToSlicePtr(list.Items), err
}
