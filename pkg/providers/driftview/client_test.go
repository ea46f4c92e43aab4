package driftview_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/driftview"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

const closed = `maintenance: {windows: [{schedule: "0 2 * * SAT", duration: 4h}]}`

// The names come from upstream's own controllers, so that a rename fails here.
func asDisruption(t *testing.T) context.Context {
	return injection.WithControllerName(t.Context(), (&disruption.Controller{}).Name())
}

func asProvisioner(t *testing.T) context.Context {
	return injection.WithControllerName(t.Context(), (&provisioning.Provisioner{}).Name())
}

func allowsDisruption(ctx context.Context, g Gomega, c *driftfixture.Cluster, reason karpv1.DisruptionReason) bool {
	pools := &karpv1.NodePoolList{}
	g.Expect(driftview.Decorate(c, c.Policies, c.Clock, c).List(ctx, pools)).To(Succeed())
	return pools.Items[0].MustGetAllowedDisruptions(c.Clock, 10, reason) > 0
}

func TestWhichPoolsUpstreamSeesAsClosedToDrift(t *testing.T) {
	marked := []string{apis.GovernedByAnnotationKey, "DriftPolicy/p"}
	gone := []string{apis.GovernedByAnnotationKey, "DriftPolicy/gone"}
	for name, tc := range map[string]struct {
		spec             string
		annotations      []string
		unreadable, open bool
	}{
		"a policy without maintenance":  {spec: "cordon: {}", open: true},
		"a policy for other pools":      {spec: closed + ", nodePoolSelector: {matchLabels: {a: b}}", annotations: marked, open: true},
		"closed, before it is marked":   {spec: closed},
		"invalid":                       {spec: "force: {}"},
		"unreadable and marked":         {annotations: marked, unreadable: true},
		"unreadable and never governed": {unreadable: true, open: true},
		"its policy has just gone":      {spec: "nodePoolSelector: {matchLabels: {a: b}}", annotations: gone},
		"its policy went long ago":      {spec: "nodePoolSelector: {matchLabels: {a: b}}", annotations: append(gone, apis.PolicyMissingSinceAnnotationKey, "DriftPolicy/2020-01-01T00:00:00Z"), open: true},
		"paused":                        {annotations: []string{apis.PausedUntilAnnotationKey, "2026-12-26T00:00:00Z"}},
		"asleep":                        {annotations: []string{apis.AsleepUntilAnnotationKey, "2026-12-26T00:00:00Z"}},
		"after a pause":                 {annotations: []string{apis.PausedUntilAnnotationKey, "2026-12-25T00:00:00Z"}, open: true},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
			c.AddPolicy("p", tc.spec)
			c.Annotate(c.Pool, tc.annotations...)
			if tc.unreadable {
				c.Policies.Unreadable = errors.New("forbidden")
			}
			g.Expect(allowsDisruption(asDisruption(t), g, c, karpv1.DisruptionReasonDrifted)).To(Equal(tc.open))
			g.Expect(allowsDisruption(asDisruption(t), g, c, karpv1.DisruptionReasonEmpty)).To(BeTrue())
			g.Expect(allowsDisruption(asProvisioner(t), g, c, karpv1.DisruptionReasonDrifted)).To(BeTrue())
		})
	}
}

func TestUpstreamLaunchesForThePodsOfAForcedNode(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, forcing string
		budget        bool
		pods          int
	}{
		"forced":                      {spec: "force: {after: 1h}", forcing: "a", pods: 1},
		"another node is forced":      {spec: "force: {after: 1h}", forcing: "b"},
		"force has been turned off":   {forcing: "a"},
		"a budget that it honours":    {spec: "force: {after: 1h}", forcing: "a", budget: true},
		"a budget that it may ignore": {spec: "force: {after: 1h, ignorePodDisruptionBudgets: true}", forcing: "a", budget: true, pods: 1},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
			node, _ := c.AddNode("a", "AMIDrift")
			c.AddHoldingPod("web", "a", "ReplicaSet")
			if tc.budget {
				c.Add(&policyv1.PodDisruptionBudget{
					ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "web"},
					Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(0))},
				})
			}
			policy := c.AddPolicy("p", tc.spec)
			policy.Status.NodePools = []v1alpha1.DriftPoolStatus{{Name: "pool", Forcing: &v1alpha1.ForcedReplacement{Node: tc.forcing}}}
			g.Expect(c.Status().Update(t.Context(), policy)).To(Succeed())

			view := driftview.Decorate(c, c.Policies, c.Clock, c)
			g.Expect(nodeutils.GetCurrentlyReschedulablePods(asProvisioner(t), view, c.Clock, c, node)).To(HaveLen(tc.pods))
			g.Expect(nodeutils.GetCurrentlyReschedulablePods(asDisruption(t), view, c.Clock, c, node)).To(BeEmpty())
		})
	}
}
