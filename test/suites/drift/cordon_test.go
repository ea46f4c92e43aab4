package drift_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func cordonSpecs() {
	f := newFleet("jobs", 4, doNotDisrupt)
	nodesThat := func(match func(corev1.Node) bool) func() []string {
		return func() []string {
			return names(lo.Filter(env.Nodes(objects.InPool(f.pool)), func(node corev1.Node, _ int) bool { return match(node) }))
		}
	}
	unschedulable := nodesThat(func(node corev1.Node) bool { return node.Spec.Unschedulable })
	tainted := nodesThat(func(node corev1.Node) bool {
		return lo.ContainsBy(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == apis.DriftedTaintKey })
	})
	var byAdmin string
	BeforeAll(func() {
		launch(f)
		byAdmin = f.original[0].Name
		Expect(env.Kubectl("cordon", byAdmin)).To(ContainSubstring("cordoned"))
	})
	BeforeEach(func() { env.ExpectAnnotated(f.pool, key, "true") })

	It("takes at most maxNodes, and gives them back when the drift clears", func() {
		f.govern("cordon: {maxNodes: 50%}")
		Eventually(f.status).Should(HaveField("DriftCounts", v1alpha1.DriftCounts{Drifted: 4, Blocked: 4, Cordoned: 2}))
		Expect(unschedulable()).To(And(HaveLen(3), ContainElement(byAdmin)))
		Expect(f.report().Message).To(MatchRegexp(`pod default/jobs-\S+ has karpenter.sh/do-not-disrupt`))

		env.ExpectUnannotated(f.pool, key)
		Eventually(unschedulable).Should(ConsistOf(byAdmin))
	})

	It("taints in the softer mode, until the policy goes and the pool is handed back", func() {
		policy := f.govern("cordon: {mode: PreferNoSchedule, maxNodes: 1}")
		Eventually(tainted).Should(HaveLen(1))
		Eventually(unschedulable).Should(ConsistOf(byAdmin))
		env.ExpectDeleted(policy)
		env.EventuallyExpectEvent(f.pool, "DriftPolicyMissing")
		Expect(tainted()).To(HaveLen(1))
		env.ExpectUnannotated(f.pool, apis.GovernedByAnnotationKey)
		Eventually(tainted).Should(BeEmpty())
		Expect(unschedulable()).To(ConsistOf(byAdmin))
	})

	It("sends the next pod elsewhere, so that the node is replaced", func() {
		f.govern("cordon: {maxNodes: 1}")
		Eventually(unschedulable).Should(HaveLen(2))
		cordoned := lo.Without(unschedulable(), byAdmin)[0]
		env.ExpectDeleted(new(lo.Must(lo.Find(env.Pods(f.app), func(pod corev1.Pod) bool { return pod.Spec.NodeName == cordoned }))))
		Eventually(f.untouched).Should(ConsistOf(lo.Without(names(f.original), cordoned)))
		env.EventuallyExpectReady(f.app)
	})
}
