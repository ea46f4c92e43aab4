package enforcement_test

import (
	"context"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/disruptionlock"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/driftpolicy/enforcement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

type provider struct{ cloudprovider.CloudProvider }

func (provider) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&awsv1.EC2NodeClass{}}
}

// contest has a budget of one node. Force wants it for a, and a stand-in for upstream's loop for the free node c.
// Both count on upstream's own state, which hears of no deletion, as if its cache were slow.
type contest struct {
	*scene
	state *state.Cluster
	lock  *disruptionlock.Lock
	// whileChoosing runs after the loop has counted, and afterCounting after force has.
	whileChoosing, afterCounting func()
	passes                       int
	chosen                       []string
}

func newContest(t *testing.T) *contest {
	c := &contest{scene: newScene(t, interceptor.Funcs{}), whileChoosing: func() {}, afterCounting: func() {}}
	c.ctx = options.ToContext(c.ctx, &options.Options{})
	c.AddNode("c", "AMIDrift")
	c.Edit(c.Pool, func() {
		c.Pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "1"}}
		c.Pool.Spec.Template.Spec.NodeClassRef.Group, c.Pool.Spec.Template.Spec.NodeClassRef.Kind = "karpenter.k8s.aws", "EC2NodeClass"
	})
	c.state = state.NewCluster(c.Clock, c, provider{})
	for _, name := range []string{"a", "b", "c"} {
		node, claim := &corev1.Node{}, &karpv1.NodeClaim{}
		node.Name, claim.Name = name, name
		c.Edit(node, func() {
			node.Labels[karpv1.NodeInitializedLabelKey], node.Labels[karpv1.NodeRegisteredLabelKey] = "true", "true"
		})
		c.state.UpdateNodeClaim(driftfixture.Fresh(c.Cluster, claim))
		c.Expect(c.state.UpdateNode(c.ctx, node)).To(Succeed())
	}
	c.lock = disruptionlock.New(c.Clock, func() *state.Cluster { return c.state })
	return c
}

func (c *contest) Name() string { return "disruption" }

func (c *contest) Reconcile(ctx context.Context) (reconciler.Result, error) {
	c.passes++
	room, err := disruption.BuildDisruptionBudgetMapping(ctx, c.state, c.Clock, c, provider{}, c, karpv1.DisruptionReasonDrifted)
	c.whileChoosing()
	if room[c.Pool.Name] > 0 {
		c.chosen = append(c.chosen, "c")
		c.state.MarkForDeletion("aws:///c")
	}
	return reconciler.Result{}, err
}

func (c *contest) loop() { c.Expect(c.lock.Around(c).Reconcile(c.ctx)).Error().NotTo(HaveOccurred()) }

func (c *contest) force() {
	usage := func(ctx context.Context, pool string) (int, int, bool) {
		then := c.afterCounting
		c.afterCounting = func() {}
		defer then()
		return nodepoolstate.UpstreamUsage(c.state)(ctx, pool)
	}
	controller := enforcement.NewController(c, c, c.Policies, nodepoolstate.NewProvider(c, c, usage, c.Clock), c.Clock, c).WithLock(c.lock)
	c.Expect(controller.Reconcile(c.ctx, reconcile.Request{NamespacedName: client.ObjectKey{Name: "p"}})).Error().NotTo(HaveOccurred())
}

func TestForceAndUpstreamNeverSpendTheSameRoom(t *testing.T) {
	for name, tc := range map[string]struct {
		race func(*contest)
		want string
	}{
		"force comes while upstream chooses":     {func(c *contest) { c.whileChoosing = c.force; c.loop(); c.force() }, "c"},
		"upstream comes after force has counted": {func(c *contest) { c.afterCounting = c.loop; c.force() }, "c"},
		"upstream comes before its cache knows":  {func(c *contest) { c.force(); c.loop() }, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newContest(t)
			tc.race(c)
			c.Expect(append(c.deleted(), c.chosen...)).To(ConsistOf(tc.want))
			c.Expect(c.passes).To(Equal(1))
		})
	}
}

func TestUpstreamGivesWayToForceForAWhile(t *testing.T) {
	for name, tc := range map[string]struct {
		then    func(*contest)
		deleted int
	}{
		"force asks again": {(*contest).force, 1},
		"force does not":   {func(c *contest) { c.Clock.Step(10 * time.Second) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := newContest(t)
			c.Edit(c.Pool, func() { c.Pool.Spec.Disruption.Budgets[0].Nodes = "2" })
			c.whileChoosing = c.force
			c.loop()
			c.Expect(driftfixture.Fresh(c.Cluster, c.policy).Status.NodePools[0].Message).To(HaveSuffix("force waits for Karpenter to finish choosing nodes to disrupt"))

			c.whileChoosing = func() {}
			c.loop()
			c.Expect(c.passes).To(Equal(1))
			tc.then(c)
			c.loop()
			c.Expect(c.passes).To(Equal(2))
			c.Expect(c.deleted()).To(HaveLen(tc.deleted))
		})
	}
}

func TestForceLeavesANodeThatUpstreamHasJustChosen(t *testing.T) {
	c := newContest(t)
	c.afterCounting = func() {
		c.Edit(c.claim, func() { c.claim.StatusConditions().SetTrue(karpv1.ConditionTypeDisruptionReason) })
	}
	c.force()
	c.Expect(c.deleted()).To(BeEmpty())
}
