package userdata

import (
	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

// expectEachFault puts each kind of fault in turn on line 4, after the lines of joins.
func expectEachFault(w workload) {
	GinkgoHelper()
	for _, fault := range []struct{ line, reason, cause string }{
		{"{{ if }}", apis.ReasonUserDataTemplateInvalid, "missing value for if"},
		{`{{ secret "absent" "token" }}`, apis.ReasonUserDataSecretUnavailable, "no Secret kube-system/absent"},
		{"{{ .Clustername }}", apis.ReasonUserDataTemplateInvalid, "write .ClusterName"},
		{`{{ repeat 16384 "x" }}`, apis.ReasonUserDataSizeLimitExceeded, "16384 bytes"},
		{`{{ env "HOME" }}`, apis.ReasonUserDataTemplateInvalid, `"env" is not allowed`},
		{"{{ range 9000000000 }}{{ end }}", apis.ReasonUserDataTemplateLimitExceeded, "100000 steps"},
	} {
		w.edit(joins + fault.line)
		Expect(w.expectInvalid(fault.reason).Message).To(And(HavePrefix("spec.userData line 4: "), ContainSubstring(fault.cause)))
	}
}

var _ = Describe("A broken template", func() {
	It("stops its own class only, keeps its nodes, and clears when fixed", func() {
		w := custom("broken", joins).apply()
		before := w.node()

		expectEachFault(w)
		Expect(env.Metric("karpenter_lifecycle_userdata_template_valid", map[string]string{"nodeclass": "broken"})).To(BeZero())
		conditions := environment.Current(env, w.class).Status.Conditions
		w.scale(2)
		custom("bystander", joins).apply().node()
		Consistently(func(g Gomega) {
			g.Expect(env.NodeClaims(objects.InPool(w.pool))).To(HaveExactElements(HaveField("Status.NodeName", before.Name)))
			g.Expect(w.drifted()).To(BeEmpty())
			g.Expect(environment.Current(env, w.class).Status.Conditions).To(Equal(conditions), "the conditions must not flap")
		}).Should(Succeed())

		w.scale(1)
		w.edit(joins + "# fixed\n")
		env.EventuallyExpectCondition(w.class, "Ready", metav1.ConditionTrue, "")
		env.EventuallyExpectGone(&before)
		Expect(userDataOf(w.node())).To(HaveSuffix("# fixed\n"))
	})

	It("is found under --disable-dry-run", func() {
		Expect(restartWith(map[string]string{"DISABLE_DRY_RUN": "true"})).To(Succeed())
		w := custom("no-dry-run", joins)
		env.ExpectApplied(w.class)
		env.EventuallyExpectCondition(w.class, "Ready", metav1.ConditionTrue, "")
		expectEachFault(w)
		w.edit(joins)
		env.EventuallyExpectCondition(w.class, "Ready", metav1.ConditionTrue, "")
	})

	It("for one pool leaves the class to the others, and says why on the pool and its claim", func() {
		with := custom("with-ring", joins+`# {{ required "the pool needs a ring label" .Labels.ring }}`)
		with.pool.Spec.Template.Labels = map[string]string{"ring": "canary"}
		without := newWorkload("without-ring", with.class)
		with.apply()
		without.apply()

		Expect(userDataOf(with.node())).To(HaveSuffix("# canary"))
		const message = "spec.userData line 4: the pool needs a ring label"
		Expect(env.EventuallyExpectEvent(without.pool, apis.ReasonUserDataRenderFailed)).To(And(
			HaveField("Type", corev1.EventTypeWarning), HaveField("Message", HaveSuffix(message))))
		Eventually(env.NodeClaims).WithArguments(objects.InPool(without.pool)).Should(HaveLen(1))
		claim := &env.NodeClaims(objects.InPool(without.pool))[0]
		Expect(env.EventuallyExpectCondition(claim, karpv1.ConditionTypeLaunched, metav1.ConditionUnknown, apis.ReasonUserDataRequirementFailed).Message).To(Equal(message))
		Expect(environment.Current(env, with.class).StatusConditions().IsTrue(v1.ConditionTypeValidationSucceeded)).To(BeTrue())
	})
})
