package amirollout_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var _ = Describe("The watcher", func() {
	It("rolls nodes on to a release under a bare policy, and off it when it is recalled", func() {
		f, first := newFixture("bare", "al2023@latest"), env.AWS.Recommended(simaws.AL2023)
		pool := objects.NodePool(f.class.Name, f.class)
		f.start(pool)
		apply(objects.Deployment(pool.Name, 1, objects.InPool(pool)))
		Eventually(imagesOf(pool)).Should(ConsistOf(first.ImageID()))
		ungoverned := newFixture("ungoverned", "al2023@latest")
		apply(ungoverned.class)
		Eventually(ungoverned.statusAMIs).ShouldNot(BeEmpty())
		cached := ungoverned.statusAMIs()

		second := publish(simaws.ReleaseOptions{})
		Eventually(f.statusAMIs).Should(ConsistOf(second.ImageIDs()))
		Eventually(imagesOf(pool)).Should(ConsistOf(second.ImageID()))
		env.EventuallyExpectEvent(ungoverned.class, "AMIReleaseAvailable")
		Expect(ungoverned.statusAMIs()).To(ConsistOf(cached), "a class without a policy keeps upstream's spread")

		env.AWS.Recommend(first)
		f.awaitRejection(second.Version, v1alpha1.RejectionWithdrawn)
		Eventually(f.statusAMIs).Should(ConsistOf(first.ImageIDs()))
		Eventually(imagesOf(pool)).Should(ConsistOf(first.ImageID()))
	})

	DescribeTable("follows a selector, and withdraws an image",
		func(name string, term awsv1.AMISelectorTerm, withdraw func(id string) error) {
			build := func(n int) string {
				image := env.AWS.EC2.RegisterImage(ec2.Image{Name: fmt.Sprintf("%s-%d", name, n), Tags: map[string]string{"stream": name}})
				env.AWS.SSM.Put("/aws/service/"+name, image.ID)
				return image.ID
			}
			f, first := newFixture(name, ""), build(1)
			f.class.Spec.AMIFamily, f.class.Spec.AMISelectorTerms = new(awsv1.AMIFamilyAL2023), []awsv1.AMISelectorTerm{term}
			apply(f.policy, f.class)
			Eventually(f.statusAMIs).Should(ConsistOf(first))
			second := build(2)
			Eventually(f.statusAMIs).Should(ConsistOf(second))
			Expect(withdraw(second)).To(Succeed())
			f.awaitRejection(name+"-2", v1alpha1.RejectionWithdrawn)
			Eventually(f.statusAMIs).Should(ConsistOf(first))
		},
		Entry("by name, deprecated", "named", awsv1.AMISelectorTerm{Name: "named-*"}, func(id string) error { return env.AWS.EC2.DeprecateImage(id, time.Now()) }),
		Entry("by tag, disabled", "tagged", awsv1.AMISelectorTerm{Tags: map[string]string{"stream": "tagged"}}, func(id string) error { return env.AWS.EC2.DisableImage(id) }),
		Entry("by parameter, deregistered", "pointed", awsv1.AMISelectorTerm{SSMParameter: "/aws/service/pointed"}, func(id string) error { return env.AWS.EC2.DeregisterImage(id) }),
	)

	It("announces a release to a pinned alias once, and changes nothing", func() {
		pinned := env.AWS.Recommended(simaws.AL2023)
		f := newFixture("pinned", "al2023@"+pinned.Version)
		apply(f.class)
		env.EventuallyExpectCondition(f.class, status.ConditionReady, metav1.ConditionTrue, "")
		Eventually(f.metric("release_age_seconds", nil)).Should(BeNumerically("~", time.Since(pinned.CreationTime).Seconds(), 600))
		newer := publish(simaws.ReleaseOptions{})
		Expect(env.EventuallyExpectEvent(f.class, "AMIReleaseAvailable").Message).To(ContainSubstring(newer.Version))
		env.RestartController()
		Eventually(f.metric("newer_release_available", nil)).Should(Equal(1.0))
		polls()
		Expect(lo.Filter(env.Events(f.class), func(e corev1.Event, _ int) bool { return e.Reason == "AMIReleaseAvailable" })).To(ConsistOf(HaveField("Count", int32(1))))
		Expect(f.statusAMIs()).To(ConsistOf(pinned.ImageIDs()))
		Expect(environment.Current(env, f.class).Annotations).NotTo(HaveKey(apis.GovernedByAnnotationKey))
	})

	It("changes nothing, and says so, while one variant fails or is missing", func() {
		f, stable := newFixture("partial", "al2023@latest"), env.AWS.Recommended(simaws.AL2023)
		f.start()
		lift := env.AWS.Inject(simaws.Fault{Service: "ssm", Code: "InternalServerError", Match: func(call simaws.Call) bool {
			input, ok := call.Input.(*ssm.GetParameterInput)
			return ok && strings.Contains(*input.Name, "arm64/nvidia")
		}})
		f.await(v1alpha1.RolloutLookupFailed)
		publish(simaws.ReleaseOptions{OmitVariants: []simaws.Variant{simaws.Neuron}})
		env.RestartController()
		Eventually(f.metric("lookup_failing", nil)).Should(Equal(1.0))
		env.EventuallyExpectCondition(f.policy, status.ConditionReady, metav1.ConditionFalse, "LookupFailed")
		Expect(f.statusAMIs()).To(ConsistOf(stable.ImageIDs()))

		lift()
		Expect(f.await(v1alpha1.RolloutMissingVariant).Message).To(ContainSubstring("neuron"))
		Expect(f.statusAMIs()).To(ConsistOf(stable.ImageIDs()))
		whole := publish(simaws.ReleaseOptions{})
		Eventually(f.statusAMIs).Should(ConsistOf(whole.ImageIDs()))
		env.EventuallyExpectCondition(f.policy, status.ConditionReady, metav1.ConditionTrue, "")
	})

	It("makes neither a new Kubernetes version nor a pin wait, even when it is turned off", func() {
		f, current := newFixture("edited", "al2023@latest").withCanary("24h"), env.AWS.Recommended(simaws.AL2023)
		f.policy.Spec.MinimumAge = "3d"
		f.start()
		pinned := publish(simaws.ReleaseOptions{KubernetesVersion: "1.30"})
		upgraded := publish(simaws.ReleaseOptions{KubernetesVersion: "1.30"})
		env.AWS.EKS.SetVersion("1.30")
		DeferCleanup(env.AWS.EKS.SetVersion, current.KubernetesVersion)
		reconfigure(map[string]string{"EKS_CONTROL_PLANE": "true", "AMI_WATCH_INTERVAL": "0"})
		Eventually(f.statusAMIs).Should(ConsistOf(upgraded.ImageIDs()))

		env.ExpectPatched(f.class, func() { f.class.Spec.AMISelectorTerms[0].Alias = "al2023@" + pinned.Version })
		Eventually(f.statusAMIs).Should(ConsistOf(pinned.ImageIDs()))
		env.EventuallyExpectCondition(f.class, status.ConditionReady, metav1.ConditionTrue, "")
		env.AWS.ResetCalls()
		Consistently(func() simaws.Calls { return env.AWS.Calls().To("ssm") }).Should(BeEmpty())
	})
})
