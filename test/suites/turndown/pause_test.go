package turndown_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func in(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }

func pauseSpecs() {
	It("launches nothing in a paused pool, static or not, drifted or not, until the pause expires", func() {
		class := objects.NodeClass("paused")
		dynamic, static := objects.NodePool("paused", class), objects.StaticNodePool("paused-static", class, 2)
		app := objects.Deployment("paused", 1, objects.InPool(dynamic))
		env.ExpectApplied(class, dynamic, static, app)
		DeferCleanup(func() { env.ExpectDeleted(app, dynamic, static) })
		env.EventuallyExpectNodes(objects.InPool(dynamic), 1)
		env.EventuallyExpectNodes(objects.InPool(static), 2)

		By("ignoring a pause that is not a time, and saying so")
		env.ExpectAnnotated(dynamic, apis.PausedUntilAnnotationKey, "2099-01-01 05:00")
		Expect(env.EventuallyExpectEvent(dynamic, "PauseIgnored").Message).To(ContainSubstring("is not a time with a zone"))
		env.EventuallyExpectCondition(dynamic, "Ready", metav1.ConditionTrue, "")

		By("pausing, which outlasts a restart")
		env.ExpectAnnotated(dynamic, apis.PausedUntilAnnotationKey, "2099-01-01 05:00 +01:00")
		env.ExpectAnnotated(static, apis.AsleepUntilAnnotationKey, in(time.Hour))
		Expect(env.EventuallyExpectCondition(dynamic, karpv1.ConditionTypeNodeClassReady, metav1.ConditionFalse, "Paused").Message).
			To(ContainSubstring("until 2099-01-01T04:00:00Z"))
		env.EventuallyExpectCondition(static, karpv1.ConditionTypeNodeClassReady, metav1.ConditionFalse, "Asleep")
		claims := env.NodeClaims(objects.InPool(static))
		env.ExpectPatched(app, func() { app.Spec.Replicas = new(int32(2)) })
		env.ExpectDeleted(&claims[0])
		env.ExpectPatched(static, func() { static.Spec.Template.Labels = map[string]string{"edited": "true"} })
		env.EventuallyExpectCondition(&claims[1], karpv1.ConditionTypeDrifted, metav1.ConditionTrue, "")
		env.RestartController()
		env.AWS.ResetCalls()

		// Upstream looks for drift to act on as it starts, and then every ten seconds.
		Consistently(func(g Gomega) {
			g.Expect(env.NodeClaims(objects.InPool(dynamic))).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
			g.Expect(env.NodeClaims(objects.InPool(static))).To(And(
				HaveEach(HaveField("Name", BeElementOf(claims[0].Name, claims[1].Name))),
				ContainElement(And(HaveField("Name", claims[1].Name), HaveField("DeletionTimestamp", BeNil()))),
			))
		}, 12*time.Second).Should(Succeed())
		Expect(env.Metric("karpenter_lifecycle_nodepool_paused", nil)).To(BeEquivalentTo(2))

		By("expiring with nobody there to remove the annotations")
		env.ExpectAnnotated(dynamic, apis.PausedUntilAnnotationKey, in(2*time.Second))
		env.ExpectAnnotated(static, apis.AsleepUntilAnnotationKey, in(2*time.Second))
		env.EventuallyExpectReady(app)
		Eventually(func() []karpv1.NodeClaim { return env.NodeClaims(map[string]string{"edited": "true"}) }).ShouldNot(BeEmpty())
		Expect(env.Metric("karpenter_lifecycle_nodepool_paused", nil)).To(BeZero())
	})
}
