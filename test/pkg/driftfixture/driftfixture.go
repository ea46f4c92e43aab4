// Package driftfixture is an in-memory cluster for the unit tests of drift, where a test decides what fails and when.
package driftfixture

import (
	"context"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Start is where the clock starts: noon on a Friday.
var Start = time.Date(2026, time.December, 25, 12, 0, 0, 0, time.UTC)

// Cluster starts with a Ready NodePool named "pool", and an EC2NodeClass named "class".
type Cluster struct {
	client.WithWatch
	Clock    *clocktesting.FakeClock
	Policies *Policies
	// AMIPolicies are kept apart from the client.
	AMIPolicies *AMIPolicies
	Pool        *karpv1.NodePool
	Class       *awsv1.EC2NodeClass
	// Events are those published so far, each as "reason: message".
	Events []string
}

// New returns a cluster whose calls go through intercept, and that has upstream's indexes.
func New(intercept interceptor.Funcs) *Cluster {
	c := &Cluster{
		Clock: clocktesting.NewFakeClock(Start),
		Pool:  &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}},
		Class: &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "class"}},
	}
	c.Pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: c.Class.Name}
	c.Pool.Status.Conditions = []status.Condition{{Type: status.ConditionReady, Status: metav1.ConditionTrue}}
	builder := fake.NewClientBuilder().WithInterceptorFuncs(intercept).WithStatusSubresource(&v1alpha1.DriftPolicy{}).WithObjects(c.Pool, c.Class)
	index(builder, &corev1.Pod{}, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	index(builder, &corev1.Node{}, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID })
	index(builder, &karpv1.NodeClaim{}, "status.providerID", func(nodeClaim *karpv1.NodeClaim) string { return nodeClaim.Status.ProviderID })
	c.WithWatch = builder.Build()
	c.Policies, c.AMIPolicies = &Policies{reader: c}, &AMIPolicies{}
	return c
}

func index[T client.Object](builder *fake.ClientBuilder, kind T, field string, value func(T) string) {
	builder.WithIndex(kind, field, func(object client.Object) []string {
		typed, _ := object.(T)
		return []string{value(typed)}
	})
}

// Publish implements events.Recorder.
func (c *Cluster) Publish(published ...events.Event) {
	for _, event := range published {
		c.Events = append(c.Events, event.Reason+": "+event.Message)
	}
}

// AddNode adds a Node and its NodeClaim, both with this name and an hour old. With a reason, they have been Drifted since then.
func (c *Cluster) AddNode(name, driftReason string) (*corev1.Node, *karpv1.NodeClaim) {
	created := metav1.NewTime(c.Clock.Now().Add(-time.Hour))
	meta := metav1.ObjectMeta{Name: name, CreationTimestamp: created, Labels: map[string]string{karpv1.NodePoolLabelKey: c.Pool.Name}}
	node := &corev1.Node{ObjectMeta: *meta.DeepCopy(), Spec: corev1.NodeSpec{ProviderID: "aws:///" + name}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}

	nodeClaim := &karpv1.NodeClaim{ObjectMeta: meta, Spec: karpv1.NodeClaimSpec{NodeClassRef: &karpv1.NodeClassReference{Name: c.Class.Name}}}
	nodeClaim.Finalizers = []string{karpv1.TerminationFinalizer}
	nodeClaim.Status = karpv1.NodeClaimStatus{NodeName: name, ProviderID: node.Spec.ProviderID, Conditions: []status.Condition{
		{Type: karpv1.ConditionTypeInitialized, Status: metav1.ConditionTrue},
	}}
	if driftReason != "" {
		nodeClaim.Status.Conditions = append(nodeClaim.Status.Conditions,
			status.Condition{Type: karpv1.ConditionTypeDrifted, Status: metav1.ConditionTrue, Reason: driftReason, LastTransitionTime: created})
	}
	c.Add(node, nodeClaim)
	return node, nodeClaim
}

// RemoveNode does what upstream's termination would.
func (c *Cluster) RemoveNode(node *corev1.Node, nodeClaim *karpv1.NodeClaim) {
	c.Edit(nodeClaim, func() { nodeClaim.Finalizers = nil })
	lo.Must0(client.IgnoreNotFound(c.Delete(context.Background(), nodeClaim)))
	lo.Must0(c.Delete(context.Background(), node))
}

// AddHoldingPod adds a Ready do-not-disrupt pod, labelled app=web, whose controller has this kind and the name "web".
func (c *Cluster) AddHoldingPod(name, node, ownerKind string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "apps", Name: name, Labels: map[string]string{"app": "web"},
			Annotations:     map[string]string{karpv1.DoNotDisruptAnnotationKey: "true"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: "web", UID: "web", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	c.Add(pod)
	return pod
}

// AddPolicy adds a DriftPolicy that selects every pool. Its spec is the inside of a YAML flow mapping.
func (c *Cluster) AddPolicy(name, spec string) *v1alpha1.DriftPolicy {
	policy := &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
	lo.Must0(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec))
	c.Add(policy)
	return policy
}

// Add creates objects.
func (c *Cluster) Add(objects ...client.Object) {
	for _, object := range objects {
		lo.Must0(c.Create(context.Background(), object))
	}
}

// Edit refreshes an object, and stores what change makes of it.
func (c *Cluster) Edit(object client.Object, change func()) {
	Fresh(c, object)
	change()
	lo.Must0(c.Update(context.Background(), object))
}

// Annotate replaces an object's annotations with these keys and values.
func (c *Cluster) Annotate(object client.Object, keysAndValues ...string) {
	c.Edit(object, func() {
		object.SetAnnotations(lo.SliceToMap(lo.Chunk(keysAndValues, 2), func(pair []string) (string, string) { return pair[0], pair[1] }))
	})
}

// Fresh refreshes an object, and returns it.
func Fresh[T client.Object](c *Cluster, object T) T {
	lo.Must0(c.Get(context.Background(), client.ObjectKeyFromObject(object), object))
	return object
}

// Policies is a store of the cluster's DriftPolicies that can only list.
type Policies struct {
	v1alpha1.Store[*v1alpha1.DriftPolicy]
	reader client.Reader
	// Unreadable makes List fail, and Stale is what it returns in place of the truth.
	Unreadable error
	Stale      []*v1alpha1.DriftPolicy
}

// List implements v1alpha1.Store.
func (p *Policies) List(ctx context.Context) ([]*v1alpha1.DriftPolicy, error) {
	if p.Unreadable != nil || p.Stale != nil {
		return p.Stale, p.Unreadable
	}
	list := &v1alpha1.DriftPolicyList{}
	err := p.reader.List(ctx, list)
	return lo.ToSlicePtr(list.Items), err
}

// AddAMIPolicy adds an AMIPolicy that governs the class, and whose stable release, v2, has the image ami-2.
func (c *Cluster) AddAMIPolicy() *v1alpha1.AMIPolicy {
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "images"}}
	policy.Status.NodeClasses = []v1alpha1.Rollout{{Name: c.Class.Name, UID: c.Class.UID, Stable: &v1alpha1.Release{Name: "v2", Images: []v1alpha1.Image{{ID: "ami-2"}}}}}
	c.AMIPolicies.Items = append(c.AMIPolicies.Items, policy)
	c.Annotate(c.Class, apis.GovernedByAnnotationKey, "AMIPolicy/images")
	return policy
}

// AMIPolicies is a store that can only list. Unreadable makes that fail.
type AMIPolicies struct {
	v1alpha1.Store[*v1alpha1.AMIPolicy]
	Items      []*v1alpha1.AMIPolicy
	Unreadable error
}

// List implements v1alpha1.Store.
func (p *AMIPolicies) List(context.Context) ([]*v1alpha1.AMIPolicy, error) {
	return lo.Ternary(p.Unreadable == nil, p.Items, nil), p.Unreadable
}
