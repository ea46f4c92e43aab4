package nodegroupbinding_test

import (
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
)

func (w *world) updates(group string) []string {
	managed, _ := w.cloud.EKS.NodeGroup(group)
	return lo.Map(managed.Updates, func(u ekstypes.Update, _ int) string { return string(u.Status) })
}

func TestAManagedGroupIsUpdatedThroughEKSAlone(t *testing.T) {
	for amiType, family := range map[ekstypes.AMITypes]aws.Family{
		ekstypes.AMITypesAl2023X8664Standard:  aws.AL2023,
		ekstypes.AMITypesAl2X8664:             aws.AL2,
		ekstypes.AMITypesBottlerocketX8664:    aws.Bottlerocket,
		ekstypes.AMITypesWindowsCore2022X8664: aws.Windows2022,
		ekstypes.AMITypesCustom:               aws.AL2023,
	} {
		t.Run(string(amiType), func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name, AMIType: amiType})
			w.cloud.EKS.SetVersion("1.35")
			w.bind(func(spec *v1alpha1.NodeGroupBindingSpec) {
				spec.AutoScalingGroupSelectorTerms = []v1alpha1.NodeGroupSelectorTerm{{Tags: map[string]string{"kubernetes.io/cluster/sandbox": "*"}}}
			})
			release := w.release(aws.ReleaseOptions{Family: family})
			w.Expect(w.cloud.Publish(aws.ReleaseOptions{Family: family})).Error().NotTo(HaveOccurred())
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)

			w.Expect(w.runs(name)).To(Equal([]string{release.ImageID(), release.ImageID()}))
			w.Expect(w.updates(name)).To(Equal([]string{"Successful"}))
			w.Expect(w.binding().Status.Groups).To(HaveLen(1))
			w.Expect(w.cloud.Calls().Writes().To("autoscaling")).To(BeEmpty())
			w.Expect(w.cloud.Calls().To("eks", "UpdateNodegroupVersion")).To(ConsistOf(HaveField("Input.Force", false)))
			managed, _ := w.cloud.EKS.NodeGroup(name)
			w.Expect(managed.Description.Version).To(HaveValue(Equal("1.34")))
		})
	}
}

func TestWhatHoldsAManagedGroup(t *testing.T) {
	release := func(options aws.ReleaseOptions) func(*world) { return func(w *world) { w.release(options) } }
	for title, tc := range map[string]struct {
		change func(*ekssdk.CreateNodegroupInput)
		offer  func(*world)
		reason v1alpha1.NodeGroupReason
	}{
		"another Kubernetes version": {offer: release(aws.ReleaseOptions{KubernetesVersion: "1.35"}), reason: v1alpha1.NodeGroupKubernetesVersionMismatch},
		"another family":             {offer: release(aws.ReleaseOptions{Family: aws.Bottlerocket}), reason: v1alpha1.NodeGroupOSFamilyMismatch},
		"an older release":           {offer: release(aws.ReleaseOptions{Version: "v20250101", Unlisted: true}), reason: v1alpha1.NodeGroupDowngradeUnsupported},
		"another variant":            {offer: func(w *world) { w.pin(w.first.Images[aws.NVIDIA]) }, reason: v1alpha1.NodeGroupVariantMismatch},
		"a private copy": {offer: func(w *world) {
			w.pin(w.cloud.EC2.RegisterImage(ec2.Image{Name: w.first.Images[aws.Standard].Name}))
		}, reason: v1alpha1.NodeGroupNotAnEKSRelease},
		"a window that closes too soon": {offer: func(w *world) {
			w.edit(window("0 12 * * *", "15m"))
			w.release(aws.ReleaseOptions{})
		}, reason: v1alpha1.NodeGroupAwaitingWindow},
		"a strategy that terminates first": {change: func(in *ekssdk.CreateNodegroupInput) {
			in.UpdateConfig = &ekstypes.NodegroupUpdateConfig{MaxUnavailable: new(int32(1)), UpdateStrategy: ekstypes.NodegroupUpdateStrategiesMinimal}
		}, offer: release(aws.ReleaseOptions{}), reason: v1alpha1.NodeGroupUnsafeUpdateStrategy},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name, Change: tc.change})
			w.bind()
			tc.offer(w)
			w.run(time.Minute)
			w.Expect(w.status(name).Reason).To(Equal(tc.reason))
			w.Expect(w.cloud.Calls().Writes()).To(BeEmpty())
		})
	}
}

func TestAFailedUpdateGivesEKSsReasonAndIsTriedAgainLater(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.bind()
	image := w.release(aws.ReleaseOptions{}).ImageID()
	w.await(name, v1alpha1.NodeGroupReplacing)
	w.guardPods(true)
	w.Expect(w.await(name, v1alpha1.NodeGroupRollFailed).Message).To(ContainSubstring("PodEvictionFailure"))
	w.guardPods(false)
	w.run(4 * time.Minute)
	w.Expect(w.updates(name)).To(Equal([]string{"Failed"}))

	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(image))
}

func TestAManagedGroupDoesNotRetryAnImageThatNeverJoined(t *testing.T) {
	for _, amiType := range []ekstypes.AMITypes{ekstypes.AMITypesAl2023X8664Standard, ekstypes.AMITypesCustom} {
		t.Run(string(amiType), func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name, AMIType: amiType})
			w.bind()
			w.release(aws.ReleaseOptions{Broken: true})
			w.Expect(w.awaitRest(name, v1alpha1.NodeGroupImageRejected).Message).To(ContainSubstring("NodeCreationFailure"))
			w.pass(24 * time.Hour)
			w.run(time.Minute)
			w.Expect(w.updates(name)).To(Equal([]string{"Failed"}))
			w.Expect(w.runs(name)).To(Equal([]string{w.first.ImageID(), w.first.ImageID()}))
		})
	}
}

func TestAReleaseThatEKSRefusesIsNotAskedForAtEveryPoll(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.cloud.Inject(aws.Fault{Operation: "UpdateNodegroupVersion", Code: "InvalidParameterException"})
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.run(12 * time.Minute)
	w.Expect(w.status(name)).To(And(HaveField("Reason", v1alpha1.NodeGroupRollRefused), HaveField("Message", ContainSubstring("InvalidParameterException"))))
	w.Expect(w.cloud.Calls().Writes()).To(HaveLen(2))
}

func TestAnUpdateThatSomeoneElseStartsFirstIsWaitedFor(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.cloud.Inject(aws.Fault{Operation: "UpdateNodegroupVersion", Times: 1, Before: func(aws.Call) {
		_, _ = ekssdk.NewFromConfig(w.cloud.AdminConfig()).UpdateNodegroupVersion(w.ctx, &ekssdk.UpdateNodegroupVersionInput{ClusterName: new("sandbox"), NodegroupName: new(name)})
	}})
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.Expect(w.await(name, v1alpha1.NodeGroupBusy).Roll).To(BeNil())
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.cloud.Calls().Writes()).To(ConsistOf(HaveField("Error", "ResourceInUseException")))
}

func TestEKSsLaunchCheckNamesWhatItNeeds(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name, AMIType: ekstypes.AMITypesCustom})
	w.Expect(groupfixture.Enforce(w.cloud, root, groupfixture.Deny("ec2:RunInstances"))).To(Succeed())
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.Expect(w.await(name, v1alpha1.NodeGroupAccessDenied).Message).To(ContainSubstring("ec2:RunInstances"))
}

func TestADegradedGroupIsPatchedIfEKSAllowsIt(t *testing.T) {
	for issue, reason := range map[ekstypes.NodegroupIssueCode]v1alpha1.NodeGroupReason{
		ekstypes.NodegroupIssueCodeAsgInstanceLaunchFailures:        v1alpha1.NodeGroupUpToDate,
		ekstypes.NodegroupIssueCodeInstanceLimitExceeded:            v1alpha1.NodeGroupUpToDate,
		ekstypes.NodegroupIssueCodeInsufficientFreeAddresses:        v1alpha1.NodeGroupUpToDate,
		ekstypes.NodegroupIssueCodeClusterUnreachable:               v1alpha1.NodeGroupUpToDate,
		ekstypes.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch: v1alpha1.NodeGroupUpToDate,
		ekstypes.NodegroupIssueCodeEc2LaunchTemplateNotFound:        v1alpha1.NodeGroupUnhealthy,
	} {
		t.Run(string(issue), func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name, Size: 1})
			w.cloud.EKS.SetIssue(name, issue)
			w.bind()
			w.release(aws.ReleaseOptions{})
			w.awaitRest(name, reason)
			w.Expect(w.cloud.Calls().Writes()).To(HaveLen(lo.Ternary(reason == v1alpha1.NodeGroupUpToDate, 1, 0)))
		})
	}
}

func TestNodeCreationFailureWithAnotherCauseRejectsNothing(t *testing.T) {
	for title, starve := range map[string]func(*world){
		"no capacity": func(w *world) { w.cloud.EC2.SetInsufficientCapacity(ec2.CapacityPool{InstanceType: "m5.large"}) },
		"no addresses for pods": func(w *world) {
			w.neverJoins = func(aws.Instance) bool { return true }
			w.cloud.EKS.SetIssue(name, ekstypes.NodegroupIssueCodeInsufficientFreeAddresses)
		},
		"one zone is cut off": func(w *world) {
			w.neverJoins = func(i aws.Instance) bool { return i.Zone == w.cloud.EC2.Subnets()[3].Zone }
		},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name})
			starve(w)
			w.bind()
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.Expect(w.await(name, v1alpha1.NodeGroupRollFailed).Message).To(And(ContainSubstring("NodeCreationFailure"), ContainSubstring("describe-scaling-activities")))
			w.Expect(w.binding().Status.RejectedAMIs).To(BeEmpty())

			w.cloud.EC2.SetInsufficientCapacity()
			w.neverJoins = func(aws.Instance) bool { return false }
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
			w.Expect(w.runs(name)).To(HaveEach(image))
		})
	}
}

func TestAnUpdateStartsOnlyIfItFitsTheWindow(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.cloud.EKS.SetUpdatePause(6 * time.Minute)
	w.bind(window("0 12 * * *", "22m"))
	w.release(aws.ReleaseOptions{})
	w.Expect(w.await(name, v1alpha1.NodeGroupAwaitingWindow).Message).To(ContainSubstring("may take 46m0s"), "30 minutes, and 2 for each of 2 nodes in 4 zones")

	w.edit(window("0 12 * * *", "48m"))
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.status(name).LastUpdate).To(HaveField("Minutes", And(BeNumerically(">", 22), BeNumerically("<=", 46))))
}

func TestASlowUpdateLengthensTheNextEstimateAndAnOutageDoesNot(t *testing.T) {
	for took, next := range map[time.Duration]v1alpha1.NodeGroupReason{time.Hour: v1alpha1.NodeGroupAwaitingWindow, day: v1alpha1.NodeGroupReplacing} {
		t.Run(took.String(), func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: name})
			w.bind(window("0 12 * * *", "65m"))
			w.release(aws.ReleaseOptions{})
			w.await(name, v1alpha1.NodeGroupReplacing)
			for range 10 {
				w.pass(tickTime)
			}
			w.pass(took - 11*tickTime)
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)

			w.pass(w.clock.Now().Truncate(day).Add(day + 12*time.Hour).Sub(w.clock.Now()))
			w.release(aws.ReleaseOptions{})
			w.tick()
			w.Expect(w.status(name).Reason).To(Equal(next))
			if next == v1alpha1.NodeGroupAwaitingWindow {
				w.Expect(w.status(name).Message).To(ContainSubstring("may take 1h15m0s"))
			}
		})
	}
}

func TestADriftRequestSaysThatItLeavesAManagedGroupAlone(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.bind()
	w.tick()
	binding := w.binding()
	binding.Annotations = map[string]string{apis.DriftRequestedAnnotationKey: "now"}
	w.Expect(w.kube.Update(w.ctx, binding)).To(Succeed())
	w.run(time.Minute)
	ignored := lo.Filter(w.events, func(e events.Event, _ int) bool { return e.Reason == "DriftRequestIgnored" })
	w.Expect(ignored).To(ConsistOf(And(HaveField("Type", "Warning"), HaveField("Message", ContainSubstring("managed node group (system)")))))
	w.Expect(w.status(name).Message).To(HaveSuffix("the drift request does not apply to a managed node group"))
	w.Expect(w.writes()).To(BeEmpty())
}
