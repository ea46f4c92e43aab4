package drift_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func forceSpecs() {
	const force = "force: {after: 0s, gracePeriod: 1s}"
	var (
		held     = newFleet("held", 10, doNotDisrupt)
		patient  = newFleet("patient", 1, doNotDisrupt)
		guarded  = newFleet("protected", 1, doNotDisrupt)
		capped   = newFleet("capped", 1, doNotDisrupt, budget("0"))
		frozen   = newFleet("thawing", 1, doNotDisrupt)
		stranded = newFleet("stranded", 2, doNotDisrupt)
		ready    *cluster.ReadyWatcher
		stopped  *v1alpha1.DriftPolicy
	)
	BeforeAll(func() {
		launch(held, patient, guarded, capped, frozen, stranded)
		env.ExpectApplied(objects.PDB(guarded.app, 0))
		env.ExpectPatched(stranded.pool, func() { stranded.pool.Spec.Limits = karpv1.Limits{corev1.ResourceCPU: {}} })
		ready = env.WatchReady(held.app)

		held.govern(force)
		patient.govern("force: {after: 0s, gracePeriod: 1h}")
		guarded.govern(force)
		capped.govern(force)
		frozen.govern("force: {" + daily(time.Now().Add(-time.Hour)) + "}, maintenance: {" + freezeUntil(time.Now().Add(time.Hour)) + "}")
		stopped = stranded.govern(force)
		env.ExpectAnnotated(&held.original[0], key, "true")
		env.ExpectAnnotated(&held.original[1], key, "true")
		for _, f := range []*fleet{patient, guarded, capped, frozen, stranded} {
			env.ExpectAnnotated(f.pool, key, "true")
		}
	})

	DescribeTable("waits, and says why", func(f *fleet, reason v1alpha1.DriftPoolReason, message string) {
		Eventually(f.report).Should(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
		Expect(f.untouched()).To(HaveLen(1))
	},
		Entry("for a PodDisruptionBudget", guarded, v1alpha1.DriftPoolBlocked, "PodDisruptionBudget protected"),
		Entry("for the NodePool's budget", capped, v1alpha1.DriftPoolForcePending, "for the NodePool's budgets"),
		Entry("in a freeze", frozen, v1alpha1.DriftPoolForcePending, "frozen"),
	)

	It("overrides a PodDisruptionBudget when told to", func() {
		guarded.govern("force: {after: 0s, gracePeriod: 1s, ignorePodDisruptionBudgets: true}")
		env.EventuallyExpectGone(&guarded.original[0])
		env.EventuallyExpectReady(guarded.app)
	})

	It("launches the replacement during the grace period, while the pod still runs", func() {
		Eventually(patient.claims).Should(HaveLen(2))
		Expect(env.Pods(patient.app)).To(ConsistOf(And(HaveField("Spec.NodeName", patient.original[0].Name), HaveField("DeletionTimestamp", BeNil()))))

		By("finishing the work of a controller that has gone")
		env.StopController()
		env.ExpectApplied(patient.policy(force))
		env.StartController()
		env.EventuallyExpectGone(&patient.original[0])
		Expect(patient.status().Forced).To(BeEquivalentTo(1))
	})

	It("takes one drifted node at a time, so that nine of ten replicas stay ready", func() {
		env.EventuallyExpectGone(&held.original[0], &held.original[1])
		Eventually(held.report).Should(HaveField("Reason", v1alpha1.DriftPoolUpToDate))
		Expect(ready.Lowest()).To(Equal(9))
		Expect(held.untouched()).To(ConsistOf(names(held.original[2:])))
		Expect(held.status().Forced).To(BeEquivalentTo(2))
		env.EventuallyExpectEvent(held.policy(force), "DriftForced")
	})

	It("stops if the displaced pods do not come back, and goes on when they do", func() {
		Expect(env.EventuallyExpectCondition(stopped, "Ready", metav1.ConditionFalse, "ReplacementNotReady").Message).To(ContainSubstring("has 1 of 2 pods ready"))
		Expect(stranded.untouched()).To(HaveLen(1))
		Expect(lo.CountBy(env.Pods(stranded.app), func(pod corev1.Pod) bool { return cluster.PodReady(&pod) })).To(Equal(1))
		Eventually(metric("policy_force_stopped", map[string]string{"nodepool": "stranded"})).Should(BeEquivalentTo(1))

		env.ExpectPatched(stranded.pool, func() { stranded.pool.Spec.Limits = nil })
		Eventually(stranded.untouched).Should(BeEmpty())
		Eventually(metric("policy_forced_nodes_total", map[string]string{"nodepool": "stranded"})).Should(BeNumerically(">=", 1))
	})
}
