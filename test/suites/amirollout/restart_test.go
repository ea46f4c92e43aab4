package amirollout_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

var _ = Describe("A rollout", func() {
	It("resumes where it was when the controller is killed in any phase", func() {
		f, stable := newFixture("killed", "al2023@latest").withCanary("1h"), env.AWS.Recommended(simaws.AL2023)
		f.policy.Spec.MinimumAge, f.policy.Spec.Approval = "3d", v1alpha1.ApprovalManual
		canary, main := f.pool("canary", 0), f.pool("main", 1)
		// Drift then shows on the node, and the phase in which it is replaced lasts.
		main.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}}
		f.start(canary, main)
		killDuring := func(reason v1alpha1.RolloutReason, amis simaws.Release) {
			GinkgoHelper()
			By("being killed in " + string(reason))
			before := f.await(reason)
			env.RestartController()
			polls()
			Expect(position(f.rollout())).To(Equal(position(before)))
			Expect(f.statusAMIs()).To(ConsistOf(amis.ImageIDs()))
		}

		next := publish(simaws.ReleaseOptions{})
		killDuring(v1alpha1.RolloutMinimumAge, stable)
		f.edit(func(spec *v1alpha1.AMIPolicySpec) { spec.MinimumAge = "" })
		killDuring(v1alpha1.RolloutAwaitingNodes, stable)
		scale(canary, 1)
		killDuring(v1alpha1.RolloutSoaking, stable)
		f.ami("expedite")
		killDuring(v1alpha1.RolloutAwaitingApproval, stable)
		Expect(driftedIn(canary)() + driftedIn(main)()).To(BeZero())

		f.ami("pause")
		f.ami("approve")
		f.await(v1alpha1.RolloutPaused)
		f.ami("resume")
		killDuring(v1alpha1.RolloutReplacingNodes, next)
		Eventually(driftedIn(main)).Should(Equal(1))
		Expect(everLaunched(canary)).To(ConsistOf(next.ImageID()))

		By("being down when the release is rolled back, and a node is wanted")
		env.KillController()
		Expect(f.ami("rollback", "--timeout", "0")).To(ContainSubstring(stable.Version))
		scale(main, 2)
		env.StartController()
		Eventually(f.statusAMIs).Should(ConsistOf(stable.ImageIDs()))
		scale(main, 3) // Upstream may fail a launch in its first moments, and then leaves a static pool for a minute.
		Eventually(imagesOf(main)).Should(And(HaveLen(3), HaveEach(stable.ImageID())))
		Expect(everLaunched(main)).NotTo(ContainElement(next.ImageID()))
		Eventually(driftedIn(main)).Should(BeZero())
	})

	It("keeps its evidence, and finishes a rollback, across kills", func() {
		f, stable := newFixture("evidence", "al2023@latest").withCanary("1h"), env.AWS.Recommended(simaws.AL2023)
		f.policy.Spec.Health.MaxFailedNodes = 100
		canary := f.pool("canary", 0)
		f.start(canary)
		bad := publish(simaws.ReleaseOptions{Broken: true})
		DeferCleanup(func() {
			publish(simaws.ReleaseOptions{})
			polls() // The next spec's class starts from the watcher's last answer.
		})
		f.await(v1alpha1.RolloutAwaitingNodes)
		scale(canary, 1)
		f.expireJoins()
		Eventually(func() int { return len(f.rollout().Candidate.Failures) }).Should(BeNumerically(">=", 2), "a failed node makes way for another")

		env.KillController()
		f.edit(func(spec *v1alpha1.AMIPolicySpec) {
			spec.Health = v1alpha1.ReleaseHealth{JoinTimeout: "10m", MaxFailedNodes: 2}
		})
		env.StartController()
		f.awaitRejection(bad.Version, v1alpha1.RejectionUnhealthy)
		env.RestartController()
		Eventually(imagesOf(canary)).Should(ConsistOf(stable.ImageID()))
	})

	It("holds, and keeps launching the stable release, while policies cannot be read", func() {
		f, stable := newFixture("unreadable", "al2023@latest").withCanary("1h"), env.AWS.Recommended(simaws.AL2023)
		canary, main := f.pool("canary", 0), f.pool("main", 0)
		f.start(canary, main)
		next := publish(simaws.ReleaseOptions{})
		f.await(v1alpha1.RolloutAwaitingNodes)
		scale(canary, 1)
		f.await(v1alpha1.RolloutSoaking)

		Expect(env.UninstallChart()).To(Succeed())
		DeferCleanup(env.InstallChart)
		env.RestartController()
		env.EventuallyExpectEvent(f.class, "AMIPolicyUnreadable")
		env.ExpectPatched(f.class, func() { f.class.Spec.SubnetSelectorTerms = slices.Repeat(f.class.Spec.SubnetSelectorTerms, 2) })
		scale(main, 1)
		Eventually(imagesOf(main)).Should(ConsistOf(stable.ImageID()))
		Expect(f.statusAMIs()).To(ConsistOf(stable.ImageIDs()))
		Expect(driftedIn(canary)()).To(BeZero())

		By("handing the class back to upstream once the policy is known to be deleted")
		Expect(env.InstallChart()).To(Succeed())
		env.ExpectDeleted(f.policy)
		f.letTenMinutesPass()
		Eventually(f.statusAMIs).Should(ConsistOf(next.ImageIDs()))
	})
})
