package driftcordon_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodepool/driftcordon"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

// cordoned returns a cluster whose one node a policy has cordoned, and a function that reconciles again.
func cordoned(t *testing.T) (*driftfixture.Cluster, *v1alpha1.DriftPolicy, func() *corev1.Node) {
	c := driftfixture.New(interceptor.Funcs{})
	node, _ := c.AddNode("a", "AMIDrift")
	c.AddHoldingPod("web", "a", "ReplicaSet")
	policy := c.AddPolicy("p", "cordon: {}")
	usage := func(context.Context, string) (int, int, bool) { return 1, 0, true }
	controller := driftcordon.NewController(c, c.Policies, nodepoolstate.NewProvider(c, c, usage, c.Clock), c.Clock, c)
	reconcile := func() *corev1.Node {
		NewWithT(t).Expect(controller.Reconcile(t.Context(), c.Pool)).Error().NotTo(HaveOccurred())
		return driftfixture.Fresh(c, node)
	}
	NewWithT(t).Expect(reconcile().Spec.Unschedulable).To(BeTrue())
	return c, policy, reconcile
}

func TestACordonOutlastsAnUnreadablePolicyButNotADeletedOne(t *testing.T) {
	g := NewWithT(t)
	c, policy, reconcile := cordoned(t)
	c.Policies.Unreadable = errors.New("forbidden")
	g.Expect(reconcile().Spec.Unschedulable).To(BeTrue())

	c.Policies.Unreadable = nil
	g.Expect(c.Delete(t.Context(), policy)).To(Succeed())
	g.Expect(reconcile()).To(And(HaveField("Spec.Unschedulable", false), HaveField("Annotations", BeEmpty())))
}

func TestACordonStaysWhileThePoolWaitsForItsPolicy(t *testing.T) {
	g := NewWithT(t)
	c, policy, reconcile := cordoned(t)
	c.Annotate(c.Pool, apis.GovernedByAnnotationKey, "DriftPolicy/p", apis.PolicyMissingSinceAnnotationKey, "DriftPolicy/"+c.Clock.Now().Format(time.RFC3339))
	g.Expect(c.Delete(t.Context(), policy)).To(Succeed())
	g.Expect(reconcile().Spec.Unschedulable).To(BeTrue())
	c.Clock.Step(10 * time.Minute)
	g.Expect(reconcile().Spec.Unschedulable).To(BeFalse())
}

func TestACordonThatChangedHandsIsLeft(t *testing.T) {
	for _, annotations := range [][]string{nil, {apis.CordonedByAnnotationKey, "TurndownSchedule/night"}} {
		c, policy, reconcile := cordoned(t)
		c.Annotate(reconcile(), annotations...)
		reconcile()
		NewWithT(t).Expect(c.Delete(t.Context(), policy)).To(Succeed())
		NewWithT(t).Expect(reconcile().Spec.Unschedulable).To(BeTrue())
	}
}

func TestChangingTheModeSwapsTheCordonAndKeepsOtherTaints(t *testing.T) {
	g := NewWithT(t)
	c, policy, reconcile := cordoned(t)
	node, gpu := reconcile(), corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}
	c.Edit(node, func() { node.Spec.Taints = []corev1.Taint{gpu} })
	c.Edit(policy, func() { policy.Spec.Cordon.Mode = v1alpha1.CordonModePreferNoSchedule })
	g.Expect(reconcile().Spec.Unschedulable).To(BeFalse())
	g.Expect(reconcile().Spec.Taints).To(ConsistOf(gpu, corev1.Taint{Key: apis.DriftedTaintKey, Effect: corev1.TaintEffectPreferNoSchedule}))

	c.Edit(policy, func() { policy.Spec.Cordon = nil })
	g.Expect(reconcile().Spec.Taints).To(ConsistOf(gpu))
}

func TestAPoolThatAsksForNoCordonIsNotPolled(t *testing.T) {
	c := driftfixture.New(interceptor.Funcs{})
	c.AddNode("a", "AMIDrift")
	c.AddPolicy("p", "force: {after: 1h}")
	usage := func(context.Context, string) (int, int, bool) { return 1, 0, true }
	controller := driftcordon.NewController(c, c.Policies, nodepoolstate.NewProvider(c, c, usage, c.Clock), c.Clock, c)
	NewWithT(t).Expect(controller.Reconcile(t.Context(), c.Pool)).To(BeZero())
}
