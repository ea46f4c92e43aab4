package nodegroupbinding_test

import (
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

func TestANewVersionChangesOnlyTheImage(t *testing.T) {
	for _, version := range []string{"1", ec2.VersionLatest, ec2.VersionDefault} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name, Template: ec2.TemplateReference{Version: version}, Data: func(data *ec2types.ResponseLaunchTemplateData) {
				data.BlockDeviceMappings = []ec2types.LaunchTemplateBlockDeviceMapping{
					{DeviceName: new("/dev/xvda"), Ebs: &ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: new(int32(80)), Encrypted: new(true)}},
					{DeviceName: new("/dev/xvdb"), Ebs: &ec2types.LaunchTemplateEbsBlockDevice{SnapshotId: new("snap-0123"), VolumeType: ec2types.VolumeTypeGp3}},
				}
			}})
			w.bind()
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)

			versions := w.template(name).Versions
			w.Expect(versions).To(HaveLen(2))
			want := versions[0].Data
			want.ImageId = &image
			w.Expect(versions[1].Data).To(Equal(want))
			w.Expect(w.group(name).Template.Version).To(Equal(lo.Ternary(version == "1", "2", version)))
			w.Expect(w.template(name).DefaultVersion).To(BeEquivalentTo(lo.Ternary(version == ec2.VersionDefault, 2, 1)))
			w.Expect(w.runs(name)).To(Equal([]string{image, image}))
			w.Expect(w.refreshes(name)).To(Equal([]string{"Successful"}))
			w.Expect(w.cloud.Calls().Denied()).To(BeEmpty())
		})
	}
}

func TestLostRepliesAndLaggingReadsMakeNoSecondVersion(t *testing.T) {
	for _, version := range []string{"1", ec2.VersionLatest, ec2.VersionDefault} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name, Template: ec2.TemplateReference{Version: version}})
			w.cloud.EC2.SetReadLag(45 * time.Second)
			w.cloud.Inject(aws.Fault{Operation: "CreateLaunchTemplateVersion", LoseReply: true, Times: 7})
			w.bind(tonight)
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.runUntil("the image is in the template", func() bool {
				w.restart()
				return w.status(name).Reason == v1alpha1.NodeGroupAwaitingWindow
			})
			w.Expect(w.launches(name)).To(Equal(image))
			w.Expect(w.template(name).Versions).To(HaveLen(2))
		})
	}
}

func TestAMixedInstancesPolicyIsKeptWhole(t *testing.T) {
	for title, overrides := range map[string][]astypes.LaunchTemplateOverrides{
		"instance types": {{InstanceType: new("m5.large"), WeightedCapacity: new("1")}, {InstanceType: new("c5.large"), WeightedCapacity: new("1")}},
		"attributes": {{InstanceRequirements: &astypes.InstanceRequirements{
			VCpuCount: &astypes.VCpuCountRequest{Min: new(int32(2))}, MemoryMiB: &astypes.MemoryMiBRequest{Min: new(int32(4096))},
		}}},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			before := w.addGroup(aws.GroupOptions{Name: name, Overrides: overrides, Change: func(in *assdk.CreateAutoScalingGroupInput) {
				in.MixedInstancesPolicy.InstancesDistribution = &astypes.InstancesDistribution{OnDemandBaseCapacity: new(int32(1)), OnDemandPercentageAboveBaseCapacity: new(int32(50))}
			}}).Description.MixedInstancesPolicy
			w.bind()
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)

			after := w.group(name).Description.MixedInstancesPolicy
			w.Expect(after.InstancesDistribution).To(Equal(before.InstancesDistribution))
			w.Expect(after.LaunchTemplate.Overrides).To(Equal(before.LaunchTemplate.Overrides))
			w.Expect(w.runs(name)).To(Equal([]string{image, image}))
			w.Expect(w.refreshes(name)).To(Equal([]string{"Successful"}))
		})
	}
}

func TestEachGroupGetsTheVariantForItsInstanceTypes(t *testing.T) {
	w := newWorld(t)
	variants := map[string]aws.Variant{"m5.large": aws.Standard, "m6g.large": aws.StandardARM, "g4dn.xlarge": aws.NVIDIA, "inf2.xlarge": aws.Neuron}
	for instanceType, variant := range variants {
		w.addGroup(aws.GroupOptions{Name: instanceType, InstanceType: instanceType, ImageID: w.first.Images[variant].ID})
	}
	w.bind(tonight)
	release := w.release(aws.ReleaseOptions{})
	w.tick()
	for instanceType, variant := range variants {
		w.Expect(w.launches(instanceType)).To(Equal(release.Images[variant].ID), instanceType)
	}
}

func TestAGroupThatCannotBeChangedSafelyIsHeldAndStopsNoOther(t *testing.T) {
	custom := func(image ec2.Image) func(*world) aws.GroupOptions {
		return func(w *world) aws.GroupOptions { return aws.GroupOptions{ImageID: w.cloud.EC2.RegisterImage(image).ID} }
	}
	data := func(edit func(*ec2types.ResponseLaunchTemplateData)) func(*world) aws.GroupOptions {
		return func(*world) aws.GroupOptions { return aws.GroupOptions{Data: edit} }
	}
	rootVolume := func(ebs ec2types.LaunchTemplateEbsBlockDevice) func(*world) aws.GroupOptions {
		return data(func(d *ec2types.ResponseLaunchTemplateData) {
			d.BlockDeviceMappings = []ec2types.LaunchTemplateBlockDeviceMapping{{DeviceName: new("/dev/xvda"), Ebs: &ebs}}
		})
	}
	for title, tc := range map[string]struct {
		group   func(*world) aws.GroupOptions
		reason  v1alpha1.NodeGroupReason
		message string
	}{
		"architecture": {func(w *world) aws.GroupOptions {
			return aws.GroupOptions{InstanceType: "m6g.large", ImageID: w.first.Images[aws.StandardARM].ID}
		}, v1alpha1.NodeGroupArchitectureMismatch, "no arm64 image, which m6g.large needs"},
		"two variants": {func(*world) aws.GroupOptions {
			return aws.GroupOptions{Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("m5.large")}, {InstanceType: new("g4dn.xlarge")}}}
		}, v1alpha1.NodeGroupVariantMismatch, "g4dn.xlarge and m5.large need different images"},
		"family": {func(w *world) aws.GroupOptions {
			return aws.GroupOptions{ImageID: w.cloud.Recommended(aws.Bottlerocket).ImageID()}
		}, v1alpha1.NodeGroupOSFamilyMismatch, "is AL2023, and the group's user data is for Bottlerocket"},
		"Kubernetes version": {custom(ec2.Image{Name: "amazon-eks-node-al2023-x86_64-standard-1.33-v20260101"}),
			v1alpha1.NodeGroupKubernetesVersionMismatch, "Kubernetes 1.34, and the group runs 1.33"},
		"root device": {custom(ec2.Image{Name: "golden", Volumes: []ec2.Volume{{DeviceName: "/dev/sda1", SizeGiB: 8}}}),
			v1alpha1.NodeGroupRootDeviceMismatch, "boots from /dev/xvda"},
		"root snapshot": {rootVolume(ec2types.LaunchTemplateEbsBlockDevice{SnapshotId: new("snap-0123")}), v1alpha1.NodeGroupRootDeviceMismatch, "remove the snapshot ID"},
		"root size": {func(w *world) aws.GroupOptions {
			options := rootVolume(ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: new(int32(10))})(w)
			options.ImageID = w.cloud.EC2.RegisterImage(ec2.Image{Name: "small", Volumes: []ec2.Volume{{DeviceName: "/dev/xvda", SizeGiB: 8}}}).ID
			return options
		}, v1alpha1.NodeGroupRootDeviceMismatch, "needs 20 GiB on /dev/xvda"},
		"SSM": {data(func(d *ec2types.ResponseLaunchTemplateData) {
			d.ImageId = new("resolve:ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id")
		}), v1alpha1.NodeGroupImageFromSSM, "write an AMI ID there"},
		"override": {func(w *world) aws.GroupOptions {
			own := &astypes.LaunchTemplateSpecification{LaunchTemplateId: new(w.addGroup(aws.GroupOptions{Name: "other", Tags: map[string]string{"a": "b"}}).Template.ID), Version: new("1")}
			return aws.GroupOptions{Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("m5.large"), LaunchTemplateSpecification: own}}}
		}, v1alpha1.NodeGroupLaunchTemplateOverride, "split the group"},
		"launch configuration": {func(w *world) aws.GroupOptions {
			w.Expect(w.admin.CreateLaunchConfiguration(w.ctx, &assdk.CreateLaunchConfigurationInput{
				LaunchConfigurationName: new("legacy"), ImageId: new(w.first.ImageID()), InstanceType: new("m5.large"),
			})).Error().NotTo(HaveOccurred())
			return aws.GroupOptions{Change: func(in *assdk.CreateAutoScalingGroupInput) {
				in.LaunchTemplate, in.LaunchConfigurationName = nil, new("legacy")
			}}
		}, v1alpha1.NodeGroupLaunchConfiguration, "move the group to a launch template"},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			options := tc.group(w)
			options.Name = "held"
			before := w.addGroup(options)
			w.addGroup(aws.GroupOptions{Name: name, Size: 1})
			templates := len(w.cloud.EC2.LaunchTemplates())
			w.bind()
			image := w.release(aws.ReleaseOptions{OmitVariants: []aws.Variant{aws.StandardARM, aws.NVIDIAARM}}).ImageID()
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)

			w.Expect(w.runs(name)).To(Equal([]string{image}))
			w.Expect(w.status("held")).To(And(HaveField("Reason", tc.reason), HaveField("Message", ContainSubstring(tc.message))))
			w.expectCondition("Ready", metav1.ConditionFalse, tc.reason)
			w.Expect(w.group("held").Members).To(Equal(before.Members))
			w.Expect(lo.SumBy(w.cloud.EC2.LaunchTemplates(), func(t ec2.LaunchTemplate) int { return len(t.Versions) })).To(Equal(templates + 1))
		})
	}
}

func TestASharedTemplateDeploysToNoGroupThatIsNotSelected(t *testing.T) {
	for _, tc := range []struct {
		ours, theirs string
		held         bool
	}{
		{ec2.VersionLatest, ec2.VersionLatest, true},
		{"1", ec2.VersionLatest, true},
		{ec2.VersionDefault, ec2.VersionLatest, true},
		{ec2.VersionDefault, ec2.VersionDefault, true},
		{"1", ec2.VersionDefault, false},
		{ec2.VersionLatest, "1", false},
	} {
		t.Run(tc.ours+" with "+tc.theirs, func(t *testing.T) {
			w := newWorld(t)
			shared := w.addGroup(aws.GroupOptions{Name: name, Template: ec2.TemplateReference{Version: tc.ours}}).Template.ID
			w.addGroup(aws.GroupOptions{Name: "elsewhere", Foreign: true, Template: ec2.TemplateReference{ID: shared, Version: tc.theirs}})
			w.bind(tonight)
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.run(time.Minute)

			w.Expect(w.launches("elsewhere")).To(Equal(w.first.ImageID()))
			w.Expect(w.launches(name)).To(Equal(lo.Ternary(tc.held, w.first.ImageID(), image)))
			w.Expect(w.status(name).Reason).To(Equal(lo.Ternary(tc.held, v1alpha1.NodeGroupSharedLaunchTemplate, v1alpha1.NodeGroupAwaitingWindow)))
		})
	}
}

func TestSelectedGroupsThatShareATemplateShareOneNewVersion(t *testing.T) {
	w := newWorld(t)
	shared := w.addGroup(aws.GroupOptions{Name: "a", Size: 1}).Template.ID
	w.addGroup(aws.GroupOptions{Name: "b", Size: 1, Template: ec2.TemplateReference{ID: shared, Version: ec2.VersionLatest}})
	w.bind()
	image := w.release(aws.ReleaseOptions{}).ImageID()
	w.awaitRest("b", v1alpha1.NodeGroupUpToDate)
	w.Expect(append(w.runs("a"), w.runs("b")...)).To(Equal([]string{image, image}))
	w.Expect(w.template("a").Versions).To(HaveLen(2))
}

func TestItStopsWhenSomethingKeepsPuttingTheOldImageBack(t *testing.T) {
	w := newWorld(t)
	original := w.addGroup(aws.GroupOptions{Name: name}).Template
	w.bind(tonight)
	image := w.release(aws.ReleaseOptions{}).ImageID()
	for range 3 {
		w.await(name, v1alpha1.NodeGroupAwaitingWindow)
		w.Expect(w.admin.UpdateAutoScalingGroup(w.ctx, &assdk.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: new(name), LaunchTemplate: &astypes.LaunchTemplateSpecification{LaunchTemplateId: &original.ID, Version: new("1")},
		})).Error().NotTo(HaveOccurred())
	}
	w.run(5 * time.Minute)
	w.Expect(w.status(name)).To(And(HaveField("Reason", v1alpha1.NodeGroupImageContested), HaveField("Message", ContainSubstring("ignore_changes"))))
	w.Expect(w.launches(name)).To(Equal(w.first.ImageID()))

	w.edit(quickTimeouts)
	w.await(name, v1alpha1.NodeGroupAwaitingWindow)
	w.Expect(w.launches(name)).To(Equal(image))
	w.Expect(w.template(name).Versions).To(HaveLen(2))
}

func TestOnlyOurOwnUnusedVersionsArePruned(t *testing.T) {
	w := newWorld(t)
	id := w.addGroup(aws.GroupOptions{Name: name, Size: 1}).Template.ID
	w.bind()
	roll := func() {
		w.release(aws.ReleaseOptions{})
		w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	}
	roll()
	w.addGroup(aws.GroupOptions{Name: "elsewhere", Foreign: true, Template: ec2.TemplateReference{ID: id, Version: "2"}})
	roll()
	// Version 4 is Terraform's, which copies the description of the one before.
	w.Expect(ec2sdk.NewFromConfig(w.cloud.AdminConfig()).CreateLaunchTemplateVersion(w.ctx, &ec2sdk.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &id, SourceVersion: new("3"), VersionDescription: new(w.template(name).Latest().Description),
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{KeyName: new("theirs")},
	})).Error().NotTo(HaveOccurred())
	for range 4 {
		roll()
	}
	w.passTrial()
	numbers := lo.Map(w.template(name).Versions, func(v ec2.LaunchTemplateVersion, _ int) int64 { return v.Number })
	w.Expect(numbers).To(Equal([]int64{1, 2, 4, 6, 7, 8}))
}

func TestInWindowHoldsTheTemplateToo(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(tonight, func(spec *v1alpha1.NodeGroupBindingSpec) { spec.UpdateLaunchTemplate = v1alpha1.TemplateUpdateInWindow })
	image := w.release(aws.ReleaseOptions{}).ImageID()
	opens := w.await(name, v1alpha1.NodeGroupAwaitingWindow).Until.Time
	w.Expect(opens).To(BeTemporally("==", time.Date(2026, 12, 5, 2, 0, 0, 0, time.UTC)))
	w.pass(opens.Sub(w.clock.Now()) - 3*time.Second)
	w.reconcile()
	w.Expect(w.writes()).To(BeEmpty())
	w.Expect(w.requeue).To(Equal(3 * time.Second))

	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(image))
}

func TestWithoutReplacementOnlyTheTemplateChanges(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.Replace.Enabled = new(false) })
	image := w.release(aws.ReleaseOptions{}).ImageID()
	w.run(2 * time.Minute)
	w.Expect(w.status(name).Reason).To(Equal(v1alpha1.NodeGroupReplacementDisabled))
	w.Expect(w.launches(name)).To(Equal(image))
	w.Expect(w.hooks(name)).To(BeEmpty())
	w.Expect(w.refreshes(name)).To(BeEmpty())
}

func TestADryRunShowsThePlanAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "managed"})
	w.bind(tonight, func(spec *v1alpha1.NodeGroupBindingSpec) { spec.DryRun = true })
	release := w.release(aws.ReleaseOptions{})
	w.run(time.Minute)
	w.Expect(w.status(name).Plan).To(HaveExactElements(
		And(HavePrefix("create a version of launch template"), ContainSubstring(release.ImageID())),
		"replace 2 instances, 1 at a time",
		"wait (AwaitingWindow): maintenance is closed until 2026-12-05T02:00:00Z",
	))
	w.Expect(w.status("managed").Plan).To(ContainElement("have EKS update the group to " + release.ReleaseVersion + ", replacing 2 instances"))
	w.Expect(w.cloud.Calls().Writes()).To(BeEmpty())
}
