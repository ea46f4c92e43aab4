package dropin_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
)

var _ = Describe("Our controller stays ready and provisions", Ordered, func() {
	var policy *v1alpha1.DriftPolicy

	selecting := func(name string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"name": name}}
	}
	policyIsServed := func() bool {
		current := environment.Current(env, policy)
		return current.Status.ObservedGeneration == current.Generation
	}

	BeforeAll(func() {
		DeferCleanup(env.Cleanup)
		swapTo(ours)
	})

	It("with our CRDs absent", func() {
		Expect(ourCRDs()).To(BeEmpty())
		probeThroughout(expectProvisioning)
	})

	It("when our chart is added later, and then serves our kinds", func() {
		probeThroughout(func() {
			Expect(env.InstallChart()).To(Succeed())
			policy = &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: "optional"}}
			policy.Spec.NodePoolSelector = *selecting("no-such-pool")
			env.ExpectApplied(policy)
			Eventually(policyIsServed).Should(BeTrue())
			expectProvisioning()
		})
	})

	It("when our roles are taken away", func() {
		probeThroughout(func() {
			Expect(env.UninstallChart()).To(Succeed())
			expectProvisioning()
		})
	})

	It("when it starts with our kinds forbidden", func() {
		env.KillController()
		env.ExpectPatched(policy, func() { policy.Spec.NodePoolSelector = *selecting("nor-this-one") })
		env.StartController()
		probeThroughout(expectProvisioning)
		Expect(policyIsServed()).To(BeFalse())
	})

	It("when our roles come back, and then serves our kinds again", func() {
		probeThroughout(func() {
			Expect(env.InstallChart()).To(Succeed())
			Eventually(policyIsServed).Should(BeTrue())
		})
	})

	It("when the API server restarts, and still serves our kinds", func() {
		env.RestartAPIServer()
		env.ExpectPatched(policy, func() { policy.Spec.NodePoolSelector = *selecting("still-none") })
		Eventually(policyIsServed).Should(BeTrue())
		expectProvisioning()
	})

	It("when our CRDs are removed", func() {
		probeThroughout(func() {
			for _, crd := range ourCRDs() {
				env.ExpectDeleted(&crd)
			}
			Eventually(ourCRDs).Should(BeEmpty())
			expectProvisioning()
		})
		Expect(env.UninstallChart()).To(Succeed())
	})
})

// probeThroughout fails if the readiness probe fails even once while body runs.
func probeThroughout(body func()) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(env.Context)
	defer cancel()
	result := make(chan error, 1)
	go func() {
		result <- wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
			return false, env.Controller.Ready(env.Context)
		})
	}()
	body()
	cancel()
	err := <-result
	Expect(errors.Is(err, context.Canceled)).To(BeTrue(), "the readiness probe failed: %v", err)
}

func ourCRDs() (found []apiextensionsv1.CustomResourceDefinition) {
	GinkgoHelper()
	var crds apiextensionsv1.CustomResourceDefinitionList
	Expect(env.Client.List(env.Context, &crds)).To(Succeed())
	for _, crd := range crds.Items {
		if crd.Spec.Group == apis.Group {
			found = append(found, crd)
		}
	}
	return found
}
