package amirollout_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func (f *fixture) withStagesOfNodes(counts ...string) *fixture {
	f.policy.Spec.Stages = lo.Map(counts, func(nodes string, i int) v1alpha1.Stage {
		return v1alpha1.Stage{Name: fmt.Sprint("stage-", i+1), Nodes: new(intstr.Parse(nodes)), Soak: "1h"}
	})
	return f
}

func (f *fixture) endSoak(stage int) {
	GinkgoHelper()
	f.edit(func(spec *v1alpha1.AMIPolicySpec) { spec.Stages[stage].Soak = "0" })
}

func runningOn(release simaws.Release, pools ...*karpv1.NodePool) []simaws.Instance {
	return lo.Filter(env.AWS.Instances(), func(instance simaws.Instance, _ int) bool {
		inPool := slices.ContainsFunc(pools, func(pool *karpv1.NodePool) bool { return pool.Name == instance.Tags[karpv1.NodePoolLabelKey] })
		return inPool && instance.ImageID == release.ImageID() && instance.TerminationTime.IsZero()
	})
}

// mostAtOnce is, by EC2's own record, the most instances of a release that have run side by side.
func mostAtOnce(release simaws.Release, pool *karpv1.NodePool) int {
	all := lo.Filter(env.AWS.Instances(), func(instance simaws.Instance, _ int) bool {
		return instance.ImageID == release.ImageID() && instance.Tags[karpv1.NodePoolLabelKey] == pool.Name
	})
	return lo.Max(lo.Map(all, func(launched simaws.Instance, _ int) int {
		return lo.CountBy(all, func(other simaws.Instance) bool {
			return !other.LaunchTime.After(launched.LaunchTime) && (other.TerminationTime.IsZero() || other.TerminationTime.After(launched.LaunchTime))
		})
	}))
}

var _ = Describe("A stage of nodes", func() {
	It("holds its cap under a burst of launches, a restart, Spot loss and consolidation", func() {
		f := newFixture("capped", "al2023@latest").withStagesOfNodes("2")
		f.start()
		pool := objects.NodePool("capped", f.class)
		app := objects.Deployment("capped", 1, objects.InPool(pool))
		// With no node that may be disrupted, the launches of the burst race for the places.
		pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}}
		apply(pool, app)
		env.EventuallyExpectReady(app)
		next := publish(simaws.ReleaseOptions{})
		Expect(f.await(v1alpha1.RolloutAwaitingNodes).Message).To(ContainSubstring("No node of the stage can be disrupted"))

		resize := func(replicas int32) {
			env.ExpectPatched(app, func() { app.Spec.Replicas = &replicas })
			env.EventuallyExpectReady(app)
		}
		resize(7)
		f.await(v1alpha1.RolloutSoaking)
		Expect(runningOn(next, pool)).To(HaveLen(2))
		env.RestartController()
		resize(9)

		By("filling the place of a node that EC2 reclaims")
		env.ExpectPatched(pool, func() { pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "100%"}} })
		lost := runningOn(next, pool)[0]
		Expect(env.AWS.EC2.Terminate(lost.ID)).To(Succeed())
		Eventually(func() []simaws.Instance { return runningOn(next, pool) }).Should(And(HaveLen(2), Not(ContainElement(HaveField("ID", lost.ID)))))

		By("keeping two as the pool is consolidated")
		env.ExpectPatched(pool, func() { pool.Spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration("0s") })
		resize(3)
		env.EventuallyExpectNodes(objects.InPool(pool), 3)
		Eventually(f.rollout).Should(And(HaveField("Reason", v1alpha1.RolloutSoaking), HaveField("Candidate.Nodes", int32(2))))
		Expect(f.rollout().Candidate.Failures).To(BeEmpty())
		Expect(mostAtOnce(next, pool)).To(Equal(2))
	})

	It("widens over static pools, and replaces each node once", func() {
		f, stable := newFixture("widening", "al2023@latest").withStagesOfNodes("1", "50%"), env.AWS.Recommended(simaws.AL2023)
		first, second := f.pool("first", 2), f.pool("second", 2)
		f.start(first, second)
		next := publish(simaws.ReleaseOptions{})
		soaking := func(stage string, nodes int32) {
			GinkgoHelper()
			Eventually(f.rollout).Should(And(HaveField("Reason", v1alpha1.RolloutSoaking), HaveField("Nodes", int32(4)), HaveField("Candidate.Stage", stage), HaveField("Candidate.Nodes", nodes)))
		}
		soaking("stage-1", 1)
		f.endSoak(0)
		soaking("stage-2", 2)
		Expect([]int{len(runningOn(next, first)), len(runningOn(next, second))}).To(Equal([]int{1, 1}), "each pool has one")
		f.endSoak(1)
		f.await(v1alpha1.RolloutUpToDate)
		for _, pool := range []*karpv1.NodePool{first, second} {
			Expect(everLaunched(pool)).To(ConsistOf(stable.ImageID(), stable.ImageID(), next.ImageID(), next.ImageID()))
		}
	})

	It("is refused if it is not a number of nodes", func() {
		for i, nodes := range []string{"0", "0%", "101%", "half", "2000000000"} {
			f := newFixture(fmt.Sprint("uncounted-", i), "al2023@latest").withStagesOfNodes(nodes)
			Expect(env.Client.Create(env.Context, f.policy)).To(MatchError(ContainSubstring("stages[0].nodes")), nodes)
		}
	})
})
