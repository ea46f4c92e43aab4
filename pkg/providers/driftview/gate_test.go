package driftview_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"
	"sigs.k8s.io/karpenter/pkg/state/cost"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/driftview"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

type provider struct{ cloudprovider.CloudProvider }

func (provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&awsv1.EC2NodeClass{}}
}

// gated feeds upstream's cluster state through upstream's own controller, so that a rename there fails here.
// It starts with the drifted nodes a and b, each in a zone of that name, in the turn of a. Only a runs an old image.
type gated struct {
	*driftfixture.Cluster
	Gomega
	t      *testing.T
	policy *v1alpha1.DriftPolicy
	state  *state.Cluster
	view   client.Client
	feeder *informer.NodeClaimController
	woken  workqueue.TypedRateLimitingInterface[reconcile.Request]
}

func newGated(t *testing.T) *gated {
	g := &gated{Cluster: driftfixture.New(interceptor.Funcs{}), Gomega: NewWithT(t), t: t}
	g.state = state.NewCluster(g.Clock, g, provider{})
	gate := driftview.NewGate(nodepoolstate.NewProvider(g, g, nil, g.Clock).WithAMIPolicies(g.AMIPolicies), func() *state.Cluster { return g.state })
	g.view = gate.Decorate(g, g.Policies, g.Clock, g)
	g.feeder = informer.NewNodeClaimController(g.view, provider{}, g.state, cost.NewClusterCost(t.Context(), provider{}, g))
	g.woken = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(g.woken.ShutDown)
	g.Expect(gate.Start(t.Context(), g.woken)).To(Succeed())
	g.policy = g.AddPolicy("p", "sequence: {label: zone}")
	g.drift("a")
	g.drift("b")
	g.giveTurn("a")
	return g
}

func (g *gated) drift(name string) {
	node, claim := g.AddNode(name, "AMIDrift")
	g.Edit(node, func() { node.Labels["zone"] = name })
	g.Edit(claim, func() {
		claim.Spec.NodeClassRef.Group, claim.Spec.NodeClassRef.Kind = "karpenter.k8s.aws", "EC2NodeClass"
		claim.Status.ImageID = lo.Ternary(name == "a", "ami-1", "ami-2")
	})
	g.feed(name)
}

func (g *gated) giveTurn(zone string) {
	turn := &v1alpha1.SequenceTurn{Label: "zone", Value: zone, StartedAt: metav1.NewTime(g.Clock.Now())}
	g.policy.Status.Sequence = &v1alpha1.SequenceStatus{Turn: turn}
	g.Expect(g.Status().Update(g.t.Context(), g.policy)).To(Succeed())
	g.Annotate(g.Pool, apis.SequenceAnnotationKey, string(lo.Must(json.Marshal(turn))))
}

func (g *gated) feed(name string) {
	// The error is that these NodeClaims have no price, which comes after the state is updated.
	_, _ = g.feeder.Reconcile(g.t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
}

func (g *gated) feedWoken() {
	for g.woken.Len() > 0 {
		request, _ := g.woken.Get()
		g.feed(request.Name)
		g.woken.Done(request)
	}
}

func (g *gated) open() bool {
	pools := &karpv1.NodePoolList{}
	g.Expect(g.view.List(asDisruption(g.t), pools)).To(Succeed())
	return pools.Items[0].MustGetAllowedDisruptions(g.Clock, 10, karpv1.DisruptionReasonDrifted) > 0
}

func (g *gated) candidates() []string {
	return lo.FilterMap(g.state.DeepCopyNodes(), func(n *state.StateNode, _ int) (string, bool) {
		return n.NodeClaim.Name, n.NodeClaim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted)
	})
}

// settle reports whether the pool opens, given time.
func (g *gated) settle() bool {
	for range 3 {
		g.open()
		g.feedWoken()
	}
	return g.open()
}

func TestAPoolOpensOnlyOnceTheOthersAreHidden(t *testing.T) {
	g := newGated(t)
	for range 3 {
		g.Expect(g.open()).To(BeFalse())
	}
	g.Expect(g.candidates()).To(ConsistOf("a", "b"))
	g.feedWoken()
	g.Expect(g.open()).To(BeFalse(), "these budgets may be for the candidates above")
	g.Expect(g.open()).To(BeTrue())

	g.drift("c")
	g.Expect(g.candidates()).To(ConsistOf("a"))
	g.Expect(g.open()).To(BeTrue())

	g.giveTurn("b")
	g.Expect(g.open()).To(BeFalse())
	g.Expect(g.settle()).To(BeTrue())
	g.Expect(g.candidates()).To(ConsistOf("b"))

	g.Edit(g.policy, func() { g.policy.Spec.Sequence = nil })
	g.Expect(g.settle()).To(BeTrue())
	g.Expect(g.candidates()).To(ConsistOf("a", "b", "c"))
}

func TestWhatClosesAPoolInItsTurn(t *testing.T) {
	for name, change := range map[string]func(*gated){
		"the state is fed past the view": func(g *gated) {
			g.state.UpdateNodeClaim(driftfixture.Fresh(g.Cluster, &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "b"}}))
		},
		"upstream has just chosen another value": func(g *gated) { g.state.MarkForDeletion("aws:///b") },
		"the pool has no copy of the turn":       func(g *gated) { g.Annotate(g.Pool) },
		"the turn has timed out":                 func(g *gated) { g.Clock.Step(time.Hour) },
		"a pause": func(g *gated) {
			g.Edit(g.Pool, func() { g.Pool.Annotations[apis.PausedUntilAnnotationKey] = "2026-12-26T00:00:00Z" })
		},
		"policies cannot be read": func(g *gated) {
			g.Edit(g.Pool, func() { g.Pool.Annotations[apis.GovernedByAnnotationKey] = "DriftPolicy/p" })
			g.Policies.Unreadable = context.DeadlineExceeded
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGated(t)
			g.Expect(g.settle()).To(BeTrue())
			change(g)
			g.Expect(g.open()).To(BeFalse())
			g.Expect(g.settle()).To(BeFalse())
		})
	}
}

func TestAnUrgentAMIPolicyOpensAClosedPoolForItsOwnNodesAlone(t *testing.T) {
	for name, end := range map[string]func(*gated, *v1alpha1.AMIPolicy){
		"until its time is up":       func(g *gated, _ *v1alpha1.AMIPolicy) { g.Clock.Step(time.Hour) },
		"until its value is no time": func(_ *gated, p *v1alpha1.AMIPolicy) { p.Annotations[apis.UrgentUntilAnnotationKey] = "true" },
		"until it cannot be read":    func(g *gated, _ *v1alpha1.AMIPolicy) { g.AMIPolicies.Unreadable = context.DeadlineExceeded },
		"until it loses its status":  func(_ *gated, p *v1alpha1.AMIPolicy) { p.Status.NodeClasses = nil },
		"until it wants no node to move": func(_ *gated, p *v1alpha1.AMIPolicy) {
			stable := p.Status.NodeClasses[0].Stable
			stable.Images = append(stable.Images, v1alpha1.Image{ID: "ami-1"})
		},
		"until it selects other classes": func(_ *gated, p *v1alpha1.AMIPolicy) {
			p.Spec.NodeClassSelector.MatchLabels = map[string]string{"a": "b"}
		},
		"until the DriftPolicy is invalid": func(g *gated, _ *v1alpha1.AMIPolicy) {
			g.Edit(g.policy, func() { g.policy.Spec.Force = &v1alpha1.DriftForce{} })
		},
		"until the pool's budget is zero": func(g *gated, _ *v1alpha1.AMIPolicy) {
			g.Edit(g.Pool, func() { g.Pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGated(t)
			g.Expect(g.Delete(t.Context(), g.policy)).To(Succeed())
			g.policy = g.AddPolicy("p", closed)
			images := g.AddAMIPolicy()
			g.Expect(g.settle()).To(BeFalse())

			images.Annotations = map[string]string{apis.UrgentUntilAnnotationKey: "2026-12-25T13:00:00Z"}
			g.Expect(g.settle()).To(BeTrue())
			g.Expect(g.candidates()).To(ConsistOf("a"))

			end(g, images)
			g.Expect(g.open()).To(BeFalse())
			g.Expect(g.settle()).To(BeFalse())
		})
	}
}
