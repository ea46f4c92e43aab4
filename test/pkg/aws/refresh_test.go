package aws_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

// outdated creates the group on version 1, and returns a desired configuration with version 2 and that version's image.
func (a *account) outdated(options aws.GroupOptions) (*astypes.DesiredConfiguration, string) {
	id := a.create(options).Template.ID
	return &astypes.DesiredConfiguration{LaunchTemplate: version(id, "2")}, a.newVersion(id, aws.ReleaseOptions{})
}

func (a *account) refresh(desired *astypes.DesiredConfiguration, preferences astypes.RefreshPreferences) string {
	return code(a.scaling.StartInstanceRefresh(a.ctx, &assdk.StartInstanceRefreshInput{AutoScalingGroupName: new("web"), DesiredConfiguration: desired, Preferences: &preferences}))
}

func (a *account) cancel() string {
	return code(a.scaling.CancelInstanceRefresh(a.ctx, &assdk.CancelInstanceRefreshInput{AutoScalingGroupName: new("web")}))
}

func (a *account) rollBack() string {
	return code(a.scaling.RollbackInstanceRefresh(a.ctx, &assdk.RollbackInstanceRefreshInput{AutoScalingGroupName: new("web")}))
}

func (a *account) status() string {
	a.Settle()
	return string(lo.Must(a.scaling.DescribeInstanceRefreshes(a.ctx, &assdk.DescribeInstanceRefreshesInput{AutoScalingGroupName: new("web")})).InstanceRefreshes[0].Status)
}

func launchFirst() astypes.RefreshPreferences {
	return astypes.RefreshPreferences{MinHealthyPercentage: n(100), MaxHealthyPercentage: n(100)}
}

func TestARefreshKeepsWithinItsHealthyPercentages(t *testing.T) {
	for name, test := range map[string]struct {
		lowest, highest *int32
		assume          autoscaling.Assumptions
		fewest, most    int
	}{
		"the defaults":                    {fewest: 3, most: 4},
		"100 alone terminates first":      {lowest: n(100), fewest: 3, most: 4},
		"100 and 100 launch first":        {lowest: n(100), highest: n(100), fewest: 4, most: 5},
		"a surge":                         {lowest: n(100), highest: n(160), fewest: 4, most: 6},
		"a surge that is rounded up":      {n(100), n(160), autoscaling.Assumptions{RoundSurgeUp: true}, 4, 7},
		"half at a time":                  {lowest: n(50), fewest: 2, most: 4},
		"no minimum replaces all at once": {lowest: n(0), fewest: 0, most: 4},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			a.AutoScaling.Assume(test.assume)
			desired, image := a.outdated(aws.GroupOptions{Size: 4, MaxSize: 4})
			a.Expect(a.refresh(desired, astypes.RefreshPreferences{MinHealthyPercentage: test.lowest, MaxHealthyPercentage: test.highest})).To(BeEmpty())
			fewest, most := 4, 4
			for a.Step() {
				group := lo.Must(a.AutoScaling.Group("web"))
				fewest, most = min(fewest, len(group.InService())), max(most, lo.CountBy(group.Members, autoscaling.Member.Active))
			}
			a.Expect([]int{fewest, most}).To(Equal([]int{test.fewest, test.most}))
			a.Expect(a.status()).To(Equal("Successful"))
			a.Expect(images(a.group().Members)).To(Equal(slices.Repeat([]string{image}, 4)))
			a.Expect(a.group().Template.Version).To(Equal("2"))
			a.Expect(a.Instances()).To(HaveLen(8))
		})
	}
}

func TestARefreshToAnImageThatNeverJoinsSucceeds(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{Size: 2}).Template.ID
	broken := a.newVersion(id, aws.ReleaseOptions{Broken: true})
	a.Expect(a.refresh(&astypes.DesiredConfiguration{LaunchTemplate: version(id, "2")}, launchFirst())).To(BeEmpty())
	a.Expect(a.status()).To(Equal("Successful"))
	a.Expect(images(a.group().Members)).To(HaveEach(broken))
	a.Expect(a.rollBack()).To(Equal("ActiveInstanceRefreshNotFound"))
}

func TestHooksPaceARefresh(t *testing.T) {
	for _, overlap := range []bool{false, true} {
		t.Run(fmt.Sprint("overlapping drains ", overlap), func(t *testing.T) {
			a := start(t)
			a.AutoScaling.Assume(autoscaling.Assumptions{OverlapDrains: overlap})
			desired, _ := a.outdated(aws.GroupOptions{Size: 2})
			a.hook("join", launching, "")
			a.hook("drain", terminating, "")
			a.Expect(a.refresh(desired, launchFirst())).To(BeEmpty())
			a.Expect(a.draining()).To(BeEmpty())
			a.Expect(a.refresh(desired, launchFirst())).To(Equal("InstanceRefreshInProgress"))
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: desired.LaunchTemplate})).To(Equal("ValidationError"))
			a.Expect(a.complete("join", a.joining()[0], "CONTINUE")).To(BeEmpty())
			a.Expect(a.draining()).To(HaveLen(1))
			a.Expect(a.joining()).To(HaveLen(lo.Ternary(overlap, 1, 0)))
			a.Expect(a.complete("drain", a.draining()[0], "CONTINUE")).To(BeEmpty())
			a.Expect(a.complete("join", a.joining()[0], "CONTINUE")).To(BeEmpty())
			a.Expect(a.status()).To(Equal("InProgress"))
			a.Expect(a.complete("drain", a.draining()[0], "CONTINUE")).To(BeEmpty())
			a.Expect(a.status()).To(Equal("Successful"))
		})
	}
}

func TestARefreshThatIsBlockedForAnHourFails(t *testing.T) {
	for name, block := range map[string]func(*account){
		"launches are abandoned":   func(a *account) { a.hook("join", launching, "ABANDON") },
		"there is no capacity":     func(a *account) { a.EC2.SetInsufficientCapacity(ec2.CapacityPool{}) },
		"Launch is suspended":      func(a *account) { a.suspend("Launch") },
		"Terminate is suspended":   func(a *account) { a.suspend("Terminate") },
		"an instance is protected": func(a *account) { a.protect(a.group().Members[0].ID) },
		"an instance is in standby": func(a *account) {
			lo.Must(a.scaling.EnterStandby(a.ctx, &assdk.EnterStandbyInput{AutoScalingGroupName: new("web"), InstanceIds: ids(a.group().Members), ShouldDecrementDesiredCapacity: new(false)}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			desired, _ := a.outdated(aws.GroupOptions{Size: 1})
			old := a.group().Members[0].ID
			block(a)
			a.Expect(a.refresh(desired, launchFirst())).To(BeEmpty())
			a.Advance(59 * time.Minute)
			a.Expect(a.status()).To(Equal("InProgress"))
			a.Expect(a.running(old)).To(BeTrue())
			a.Advance(2 * time.Minute)
			a.Expect(a.status()).To(Equal("Failed"))
			a.Expect(a.group().Template.Version).To(Equal("1"))
		})
	}
}

func TestProtectionCanBeIgnoredOrOverridden(t *testing.T) {
	for preference, survives := range map[astypes.ScaleInProtectedInstances]bool{"Ignore": true, "Refresh": false} {
		t.Run(string(preference), func(t *testing.T) {
			a := start(t)
			id := a.create(aws.GroupOptions{Size: 2}).Members[0].ID
			a.protect(id)
			a.Expect(a.refresh(nil, astypes.RefreshPreferences{ScaleInProtectedInstances: preference})).To(BeEmpty())
			a.Expect(a.status()).To(Equal("Successful"))
			a.Expect(a.running(id)).To(Equal(survives))
		})
	}
}

func TestSuspendingInstanceRefreshPausesIt(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{Size: 1})
	a.suspend("InstanceRefresh")
	a.Expect(a.refresh(nil, launchFirst())).To(BeEmpty())
	a.Advance(2 * time.Hour)
	a.Expect(a.Instances()).To(HaveLen(1))
	a.resume()
	a.Expect(a.status()).To(Equal("Successful"))
}

func TestCancellingAwaitsWhatIsUnderWayAndRevertsNothing(t *testing.T) {
	a := start(t)
	desired, image := a.outdated(aws.GroupOptions{Size: 2})
	a.Expect(a.cancel()).To(Equal("ActiveInstanceRefreshNotFound"))
	a.hook("drain", terminating, "")
	a.Expect(a.refresh(desired, launchFirst())).To(BeEmpty())
	a.Settle()
	a.Expect(a.cancel()).To(BeEmpty())
	a.Expect(a.status()).To(Equal("Cancelling"))
	a.Expect(a.complete("drain", a.draining()[0], "CONTINUE")).To(BeEmpty())
	a.Expect(a.status()).To(Equal("Cancelled"))
	a.Expect(images(a.group().Members)).To(ConsistOf(image, Not(Equal(image))))
	a.Expect(a.group().Template.Version).To(Equal("1"))

	a.Expect(a.refresh(desired, astypes.RefreshPreferences{SkipMatching: new(true)})).To(BeEmpty())
	a.Advance(6 * time.Minute)
	a.Expect(a.status()).To(Equal("Successful"))
	a.Expect(a.Instances()).To(HaveLen(4))
}

func TestWarmUpCheckpointsAndBakingAreTimers(t *testing.T) {
	a := start(t)
	desired, image := a.outdated(aws.GroupOptions{Size: 2})
	preferences := launchFirst()
	preferences.InstanceWarmup, preferences.CheckpointPercentages, preferences.BakeTime = n(60), []int32{50, 100}, n(600)
	a.Expect(a.refresh(desired, preferences)).To(BeEmpty())
	for _, step := range []struct {
		after          time.Duration
		members, fresh int
		status         string
	}{
		{59 * time.Second, 3, 1, "InProgress"}, {time.Second, 2, 1, "InProgress"},
		{time.Hour - time.Second, 2, 1, "InProgress"}, {time.Second, 3, 2, "InProgress"},
		{time.Minute, 2, 2, "Baking"}, {10 * time.Minute, 2, 2, "Successful"},
	} {
		a.Advance(step.after)
		members := images(a.group().Members)
		a.Expect([]int{len(members), lo.Count(members, image)}).To(Equal([]int{step.members, step.fresh}), "%v", step)
		a.Expect(a.status()).To(Equal(step.status))
	}
}

func TestARollbackReturnsToWhatTheGroupHadSaved(t *testing.T) {
	for saved, keepsNewImage := range map[string]bool{"1": false, "2": true} {
		t.Run("version "+saved, func(t *testing.T) {
			a := start(t)
			desired, image := a.outdated(aws.GroupOptions{Size: 2})
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: version(*desired.LaunchTemplate.LaunchTemplateId, saved)})).To(BeEmpty())
			a.Expect(a.refresh(desired, astypes.RefreshPreferences{BakeTime: n(600)})).To(BeEmpty())
			a.Expect(a.status()).To(Equal("Baking"))
			a.Expect(a.rollBack()).To(BeEmpty())
			a.Expect(a.status()).To(Equal("RollbackSuccessful"))
			a.Expect(lo.Count(images(a.group().Members), image)).To(Equal(lo.Ternary(keepsNewImage, 2, 0)))
		})
	}
}

func TestAFailedRefreshRollsBackByItselfIfAsked(t *testing.T) {
	a := start(t)
	desired, image := a.outdated(aws.GroupOptions{Size: 2})
	a.protect(a.group().Members[0].ID)
	a.Expect(a.refresh(desired, astypes.RefreshPreferences{AutoRollback: new(true)})).To(BeEmpty())
	a.Expect(images(a.group().Members)).To(ContainElement(image))
	a.Advance(61 * time.Minute)
	a.Expect(a.status()).To(Equal("RollbackSuccessful"))
	a.Expect(images(a.group().Members)).ToNot(ContainElement(image))
}

func TestAGroupOnLatestCannotBeRolledBack(t *testing.T) {
	a := start(t)
	desired, _ := a.outdated(aws.GroupOptions{Size: 1, Template: ec2.TemplateReference{Version: "$Latest"}})
	a.Expect(a.refresh(desired, astypes.RefreshPreferences{AutoRollback: new(true)})).To(Equal("ValidationError"))
	a.Expect(a.refresh(desired, launchFirst())).To(BeEmpty())
	a.Expect(a.rollBack()).To(Equal("IrreversibleInstanceRefresh"))
}

func TestADesiredConfigurationWithoutTheMixedPolicyRemovesIt(t *testing.T) {
	a := start(t)
	desired, _ := a.outdated(aws.GroupOptions{Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("c5.large")}}})
	a.Expect(a.refresh(desired, launchFirst())).To(BeEmpty())
	a.Expect(a.status()).To(Equal("Successful"))
	a.Expect(a.group().Description.MixedInstancesPolicy).To(BeNil())
}

func TestSomeGroupsCannotSkipMatchingInstances(t *testing.T) {
	for name, options := range map[string]aws.GroupOptions{
		"attribute-based": {Overrides: attributes()},
		"a parameter":     {ImageID: "resolve:ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"},
		"a launch configuration": {Change: func(in *assdk.CreateAutoScalingGroupInput) {
			in.LaunchTemplate, in.LaunchConfigurationName = nil, new("old")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			lo.Must(a.scaling.CreateLaunchConfiguration(a.ctx, &assdk.CreateLaunchConfigurationInput{
				LaunchConfigurationName: new("old"), ImageId: new(a.Recommended(aws.AL2023).ImageID()), InstanceType: new("m5.large"),
			}))
			options.Size = 1
			a.create(options)
			a.Expect(a.refresh(nil, astypes.RefreshPreferences{SkipMatching: new(true)})).To(Equal("ValidationError"))
			a.Expect(a.refresh(nil, launchFirst())).To(BeEmpty())
			a.Expect(a.status()).To(Equal("Successful"))
			a.Expect(a.Instances()).To(HaveLen(2))
		})
	}
}

func TestInvalidPreferencesAreRefused(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	for name, preferences := range map[string]astypes.RefreshPreferences{
		"a maximum alone":                 {MaxHealthyPercentage: n(110)},
		"a maximum over 200":              {MinHealthyPercentage: n(100), MaxHealthyPercentage: n(201)},
		"a gap over 100":                  {MinHealthyPercentage: n(50), MaxHealthyPercentage: n(151)},
		"descending checkpoints":          {CheckpointPercentages: []int32{100, 50}},
		"a delay without checkpoints":     {CheckpointDelay: n(60)},
		"baking for over two days":        {BakeTime: n(172801)},
		"an unknown choice":               {StandbyInstances: "Skip"},
		"a rollback with nothing to undo": {AutoRollback: new(true)},
	} {
		a.Expect(a.refresh(nil, preferences)).To(Equal("ValidationError"), name)
	}
}
