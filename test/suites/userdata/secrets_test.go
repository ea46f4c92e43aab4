package userdata

import (
	"encoding/base64"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var _ = Describe("A Secret", func() {
	It("is read only with its label, rotates without drift, and shows up nowhere else", func() {
		const first, second = "hunter2-first", "hunter2-second"
		secret, elsewhere := objects.TemplateSecret("rotated", map[string]string{"token": first}), objects.TemplateSecret("rotated", map[string]string{"token": first})
		secret.Labels, elsewhere.Namespace = nil, metav1.NamespaceDefault
		env.ExpectApplied(secret, elsewhere)
		w := custom("rotated", joins+`# {{ secret "rotated" "token" }}`).apply()
		Expect(w.expectInvalid(apis.ReasonUserDataSecretUnavailable).Message).To(ContainSubstring(apis.UserDataSecretLabelKey + "=true"))

		env.ExpectPatched(secret, func() { secret.Labels = map[string]string{apis.UserDataSecretLabelKey: "true"} })
		Expect(userDataOf(w.node())).To(HaveSuffix(first))

		env.ExpectPatched(secret, func() { secret.Data["token"] = []byte(second) })
		w.scale(2)
		nodes := env.EventuallyExpectNodes(objects.InPool(w.pool), 2)
		Expect(lo.Map(nodes, func(node corev1.Node, _ int) string { return userDataOf(node) })).To(ConsistOf(HaveSuffix(first), HaveSuffix(second)))
		Consistently(w.drifted).Should(BeEmpty())

		w.edit(joins + `{{ secret "rotated" "token" | fail }}`)
		Expect(w.expectInvalid(apis.ReasonUserDataRequirementFailed).Message).To(HaveSuffix("<secret:rotated/token>"))
		visible, err := env.Kubectl("get", "events,ec2nodeclasses,nodepools,nodeclaims,nodes", "--all-namespaces", "-o", "json")
		Expect(err).NotTo(HaveOccurred())
		metrics, err := env.Controller.Metrics(env.Context)
		Expect(err).NotTo(HaveOccurred())
		Expect(env.Controller.Log()).To(ContainSubstring(`"level":"DEBUG"`))
		for place, text := range map[string]string{"objects": visible, "metrics": fmt.Sprint(metrics), "log": env.Controller.Log()} {
			for _, form := range []string{"hunter2", base64.StdEncoding.EncodeToString([]byte(userDataOf(nodes[0])))} {
				Expect(strings.Contains(text, form)).To(BeFalse(), "%s holds %s", place, form)
			}
		}
	})

	It("needs the chart, and stops the class when it goes", func() {
		secret := objects.TemplateSecret("granted", map[string]string{"token": "value"})
		w := custom("granted", joins+`# {{ secret "granted" "token" }}`)
		Expect(env.UninstallChart()).To(Succeed())
		DeferCleanup(env.InstallChart)
		env.ExpectApplied(secret)
		w.apply()
		Expect(w.expectInvalid(apis.ReasonUserDataSecretUnavailable).Message).To(ContainSubstring("install the karpenter-lifecycle chart"))

		Expect(env.InstallChart()).To(Succeed())
		w.node()

		env.ExpectDeleted(secret)
		w.scale(2)
		Expect(w.expectInvalid(apis.ReasonUserDataSecretUnavailable).Message).To(ContainSubstring("there is no Secret"))
		Expect(env.Nodes(objects.InPool(w.pool))).To(HaveLen(1))
	})
})
