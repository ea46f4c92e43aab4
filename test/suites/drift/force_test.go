package drift_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

const force = "force: {after: 0s, gracePeriod: 1s}"

// forceScene is a pool for each spec. All are set going at once.
type forceScene struct {
	held, patient, guarded, capped, frozen, stranded *fleet
	ready                                            *cluster.ReadyWatcher
}

func newForceScene() *forceScene {
	return &forceScene{
		held:     newFleet("held", 10, doNotDisrupt),
		patient:  newFleet("patient", 1, doNotDisrupt),
		guarded:  newFleet("protected", 1, doNotDisrupt),
		capped:   newFleet("capped", 1, doNotDisrupt, budget("0")),
		frozen:   newFleet("thawing", 1, doNotDisrupt),
		stranded: newFleet("stranded", 2, doNotDisrupt),
	}
}

func (s *forceScene) start() {
	launch(s.held, s.patient, s.guarded, s.capped, s.frozen, s.stranded)
	env.ExpectApplied(objects.PDB(s.guarded.app, 0))
	env.ExpectPatched(s.stranded.pool, func() { s.stranded.pool.Spec.Limits = karpv1.Limits{corev1.ResourceCPU: {}} })
	s.ready = env.WatchReady(s.held.app)

	s.held.govern(force)
	s.patient.govern("force: {after: 0s, gracePeriod: 1h}")
	s.guarded.govern(force)
	s.capped.govern(force)
	s.frozen.govern("force: {" + daily(time.Now().Add(-time.Hour)) + "}, maintenance: {" + freezeUntil(time.Now().Add(time.Hour)) + "}")
	s.stranded.govern(force)
	env.ExpectAnnotated(&s.held.original[0], key, "true")
	env.ExpectAnnotated(&s.held.original[1], key, "true")
	for _, f := range []*fleet{s.patient, s.guarded, s.capped, s.frozen, s.stranded} {
		env.ExpectAnnotated(f.pool, key, "true")
	}
}

func (s *forceScene) specs() {
	DescribeTable("waits, and says why", func(f *fleet, reason v1alpha1.DriftPoolReason, message string) {
		Eventually(f.report).Should(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
		Expect(f.untouched()).To(HaveLen(1))
	},
		Entry("for a PodDisruptionBudget", s.guarded, v1alpha1.DriftPoolBlocked, "PodDisruptionBudget protected"),
		Entry("for the NodePool's budget", s.capped, v1alpha1.DriftPoolForcePending, "for the NodePool's budgets"),
		Entry("in a freeze", s.frozen, v1alpha1.DriftPoolForcePending, "frozen"),
	)

	It("overrides a PodDisruptionBudget when told to", func() {
		s.guarded.govern("force: {after: 0s, gracePeriod: 1s, ignorePodDisruptionBudgets: true}")
		env.EventuallyExpectGone(&s.guarded.original[0])
		env.EventuallyExpectReady(s.guarded.app)
	})

	It("launches the replacement during the grace period, while the pod still runs", func() {
		Eventually(s.patient.claims).Should(HaveLen(2))
		Expect(env.Pods(s.patient.app)).To(ConsistOf(And(HaveField("Spec.NodeName", s.patient.original[0].Name), HaveField("DeletionTimestamp", BeNil()))))

		By("finishing the work of a controller that has gone")
		env.StopController()
		env.ExpectApplied(s.patient.policy(force))
		env.StartController()
		env.EventuallyExpectGone(&s.patient.original[0])
		Expect(s.patient.status().Forced).To(BeEquivalentTo(1))
	})

	It("takes one drifted node at a time, so that nine of ten replicas stay ready", func() {
		env.EventuallyExpectGone(&s.held.original[0], &s.held.original[1])
		Eventually(s.held.report).Should(HaveField("Reason", v1alpha1.DriftPoolUpToDate))
		Expect(s.ready.Lowest()).To(Equal(9))
		Expect(s.held.untouched()).To(ConsistOf(names(s.held.original[2:])))
		Expect(s.held.status().Forced).To(BeEquivalentTo(2))
		env.EventuallyExpectEvent(s.held.policy(force), "DriftForced")
	})

	It("stops if the displaced pods do not come back, and goes on when they do", func() {
		Expect(env.EventuallyExpectCondition(s.stranded.policy(force), "Ready", metav1.ConditionFalse, "ReplacementNotReady").Message).To(ContainSubstring("has 1 of 2 pods ready"))
		Expect(s.stranded.untouched()).To(HaveLen(1))
		Expect(lo.CountBy(env.Pods(s.stranded.app), func(pod corev1.Pod) bool { return cluster.PodReady(&pod) })).To(Equal(1))
		Eventually(metric("policy_force_stopped", map[string]string{"nodepool": "stranded"})).Should(BeEquivalentTo(1))

		By("staying stopped when the policy loses its status")
		for _, loseStatus := range []func(client.Object){env.Recreate, env.RestoreWithoutStatus} {
			loseStatus(s.stranded.policy(force))
			Eventually(s.stranded.report).Should(HaveField("Reason", v1alpha1.DriftPoolReplacementNotReady))
			Expect(s.stranded.untouched()).To(HaveLen(1))
		}

		env.ExpectPatched(s.stranded.pool, func() { s.stranded.pool.Spec.Limits = nil })
		Eventually(s.stranded.untouched).Should(BeEmpty())
		Eventually(metric("policy_forced_nodes_total", map[string]string{"nodepool": "stranded"})).Should(BeNumerically(">=", 1))
	})
}
