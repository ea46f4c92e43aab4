package dropin_test

import (
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

var _ = It("runs with the settings of upstream's Deployment, and resumes when its own node is replaced", func() {
	const group = "system"
	resize := func(size int32) {
		GinkgoHelper()
		input := &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: new(group), DesiredCapacity: &size}
		Expect(autoscaling.NewFromConfig(env.AWS.AdminConfig()).SetDesiredCapacity(env.Context, input)).Error().NotTo(HaveOccurred())
	}
	swapTo(ours)
	Expect(env.AWS.CreateGroup(simaws.GroupOptions{Name: group, Size: 1, MinSize: new(int32(0))})).Error().NotTo(HaveOccurred())
	DeferCleanup(func() {
		env.Cleanup()
		resize(0)
		env.EventuallyExpectNodes(nil, 0)
	})
	env.RunControllerInPod(1)
	firstNode := env.ControllerPod().Spec.NodeName

	resize(0)
	Eventually(env.Controller.Running).Should(BeFalse())
	Consistently(env.Controller.Running).Should(BeFalse())

	resize(1)
	Eventually(env.ControllerPod).ShouldNot(BeNil())
	Expect(env.ControllerPod().Spec.NodeName).NotTo(Equal(firstNode))
	expectProvisioning()
})
