package nodegroup_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet"
)

// restore takes the binding's status away while no controller runs, so that only what is stored can bring it back.
func (f *fixture) restore() {
	GinkgoHelper()
	env.Controller.Kill()
	env.RestoreWithoutStatus(f.binding)
	env.StartController()
}

var _ = Describe("a binding that loses its status", func() {
	It("finishes the roll for a drift request, and does not serve it again", func() {
		f := newFixture("resumed", 2).startSelfManaged()
		env.Kubelet.KeepFromJoining(func(kubelet.Instance) bool { return true })
		env.ExpectAnnotated(f.binding, apis.DriftRequestedAnnotationKey, "true")
		f.await(v1alpha1.NodeGroupAwaitingNode)
		request := environment.Current(env, f.binding).Status.DriftRequest

		By("restoring it while a replacement waits in the launch hook")
		f.restore()
		env.Kubelet.KeepFromJoining(nil)
		f.expectRolledTo(f.first.ImageID())
		members := groupfixture.Members(env.AWS, f.name)

		By("replacing it from a manifest that has the request")
		manifest := groupfixture.Binding(f.name)
		manifest.Annotations = map[string]string{apis.DriftRequestedAnnotationKey: "true"}
		env.ExpectDeleted(f.binding)
		env.EventuallyExpectGone(f.binding)
		env.ExpectApplied(manifest)
		f.binding = manifest
		f.await(v1alpha1.NodeGroupUpToDate)

		Expect(environment.Current(env, f.binding).Status.DriftRequest).To(Equal(request))
		Expect(groupfixture.Members(env.AWS, f.name)).To(Equal(members))
		Expect(groupfixture.Refreshes(env.AWS, f.name)).To(Equal([]string{"Successful"}))
		Expect(f.drains()).To(Equal([]int{0, 0}))
	})

	It("does not try a rejected image again", func() {
		f := newFixture("remembered", 1)
		f.binding.Spec.Replace.JoinTimeout = "5s"
		before := groupfixture.Members(env.AWS, f.startSelfManaged().name)
		broken := f.release(aws.ReleaseOptions{Broken: true})
		Eventually(f.status).Should(And(HaveField("Reason", v1alpha1.NodeGroupImageRejected), HaveField("Roll", BeNil()), HaveField("LaunchHook", false)))

		for _, lose := range []func(){func() { env.Recreate(f.binding) }, f.restore} {
			lose()
			env.EventuallyExpectCondition(f.binding, "Ready", metav1.ConditionFalse, "ImageRejected")
			Expect(f.binding.Status.RejectedAMIs).To(ConsistOf(HaveField("ID", broken)))
			Expect(groupfixture.Launches(env.AWS, f.name)).To(Equal(f.first.ImageID()))
			Expect(groupfixture.Refreshes(env.AWS, f.name)).To(HaveLen(1))
		}
		Eventually(groupfixture.Members).WithArguments(env.AWS, f.name).Should(Equal(before))
	})
})

var _ = Describe("an urgent AMIPolicy", func() {
	It("rolls a group whose window is closed", func() {
		f := newFixture("urgent", 1)
		f.binding.Spec.Maintenance = windowAt(time.Now().Add(12 * time.Hour))
		f.startSelfManaged()
		policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: f.name}, Spec: v1alpha1.AMIPolicySpec{
			NodeClassSelector: metav1.LabelSelector{MatchLabels: f.class.Labels},
		}}
		env.ExpectApplied(policy)
		DeferCleanup(func() { env.ExpectDeleted(policy) })
		image := f.release(aws.ReleaseOptions{})
		f.await(v1alpha1.NodeGroupAwaitingWindow)

		env.Kubelet.KeepFromJoining(func(kubelet.Instance) bool { return true })
		env.ExpectAnnotated(policy, apis.UrgentUntilAnnotationKey, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		Expect(f.await(v1alpha1.NodeGroupAwaitingNode)).To(And(
			HaveField("Message", ContainSubstring("because AMIPolicy urgent is urgent")), HaveField("UrgentUntil", Not(BeNil())),
		))
		env.Kubelet.KeepFromJoining(nil)
		f.expectRolledTo(image)
	})
})
