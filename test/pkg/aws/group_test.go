package aws_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

func TestAGroupSpreadsTaggedInstancesOverTheZones(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{Size: 4, Labels: map[string]string{"role": "web"}, Tags: map[string]string{"team": "a"}})
	instances := a.Instances()
	a.Expect(lo.Map(instances, func(i aws.Instance, _ int) string { return i.Zone })).To(ConsistOf(ec2.Zones()))
	a.Expect(instances).To(HaveEach(And(
		HaveField("Group", "web"), HaveField("LifecycleState", "InService"), HaveField("Tags", HaveKeyWithValue("team", "a")),
		HaveField("UserData", ContainSubstring("--node-labels=role=web")),
	)))
	described := lo.Must(a.scaling.DescribeAutoScalingInstances(a.ctx, &assdk.DescribeAutoScalingInstancesInput{})).AutoScalingInstances
	a.Expect(described).To(HaveLen(4))
	a.Expect(described[0].ImageId).To(BeNil())
	a.Expect(*described[0].LaunchTemplate.Version).To(Equal("1"))
}

func TestSizes(t *testing.T) {
	for name, test := range map[string]struct {
		in   assdk.UpdateAutoScalingGroupInput
		code string
		want []int32
	}{
		"a higher minimum raises desired": {in: assdk.UpdateAutoScalingGroupInput{MinSize: n(3)}, want: []int32{3, 3, 4}},
		"a lower maximum lowers desired":  {in: assdk.UpdateAutoScalingGroupInput{MaxSize: n(1)}, want: []int32{1, 1, 1}},
		"zero":                            {in: assdk.UpdateAutoScalingGroupInput{MinSize: n(0), DesiredCapacity: n(0)}, want: []int32{0, 0, 4}},
		"desired below the minimum":       {assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(0)}, "ValidationError", []int32{1, 2, 4}},
		"a minimum above the maximum":     {assdk.UpdateAutoScalingGroupInput{MinSize: n(5)}, "ValidationError", []int32{1, 2, 4}},
		"what is not simulated":           {assdk.UpdateAutoScalingGroupInput{MinSize: n(0), MaxInstanceLifetime: n(86400)}, "NotSimulated", []int32{1, 2, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			a.create(aws.GroupOptions{Size: 2, MinSize: n(1)})
			a.Expect(a.update(test.in)).To(Equal(test.code))
			a.Expect(sizes(a.group())).To(Equal(test.want))
			a.Expect(a.group().Members).To(HaveLen(int(test.want[1])))
		})
	}
}

func TestWhichVersionsDeployWhenOneIsCreated(t *testing.T) {
	for name, want := range map[string][]bool{"1": {false, false}, "$Default": {false, true}, "$Latest": {true, true}} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			id := a.create(aws.GroupOptions{MaxSize: 2, Template: ec2.TemplateReference{Version: name}}).Template.ID
			image := a.newVersion(id, aws.ReleaseOptions{})
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(1)})).To(BeEmpty())
			a.Settle()
			lo.Must(a.compute.ModifyLaunchTemplate(a.ctx, &ec2sdk.ModifyLaunchTemplateInput{LaunchTemplateId: &id, DefaultVersion: new("2")}))
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(2)})).To(BeEmpty())
			a.Expect(lo.Map(a.group().Members, func(m autoscaling.Member, _ int) bool { return m.ImageID == image })).To(Equal(want))
		})
	}
}

func TestAGroupChecksTheTemplateThatItIsGiven(t *testing.T) {
	a := start(t)
	before := a.create(aws.GroupOptions{Size: 1})
	id := before.Template.ID
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: before.Description.LaunchTemplate})).To(Equal("ValidationError"), "both id and name")
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: version(id, "2")})).To(Equal("ValidationError"), "no such version")
	lo.Must(a.EC2.CreateLaunchTemplateVersion(before.Template, ec2types.ResponseLaunchTemplateData{ImageId: new(a.Recommended(aws.AL2023).Images[aws.StandardARM].ID)}))
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: version(id, "2")})).To(Equal("ValidationError"), "another architecture")
	a.newVersion(id, aws.ReleaseOptions{})
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: version(id, "3")})).To(BeEmpty())
	a.Expect(a.group().Members).To(Equal(before.Members))
}

func TestAMixedPolicyFallsBackAndMixesInSpot(t *testing.T) {
	a := start(t)
	a.EC2.SetInsufficientCapacity(ec2.CapacityPool{InstanceType: "c5.large"})
	a.create(aws.GroupOptions{
		Size: 4, Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("c5.large")}, {InstanceType: new("r5.large")}},
		Change: func(in *assdk.CreateAutoScalingGroupInput) {
			in.MixedInstancesPolicy.InstancesDistribution = &astypes.InstancesDistribution{OnDemandPercentageAboveBaseCapacity: n(50)}
		},
	})
	a.Expect(a.Instances()).To(HaveEach(HaveField("Type.Name", "r5.large")))
	a.Expect(lo.CountBy(a.Instances(), func(i aws.Instance) bool { return i.Spot })).To(Equal(2))
}

func attributes() []astypes.LaunchTemplateOverrides {
	return []astypes.LaunchTemplateOverrides{{InstanceRequirements: &astypes.InstanceRequirements{
		VCpuCount: &astypes.VCpuCountRequest{Min: n(2)}, MemoryMiB: &astypes.MemoryMiBRequest{Min: n(8192)},
	}}}
}

func TestTheImageDecidesTheArchitectureOfAnAttributeBasedGroup(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{Size: 1, Overrides: attributes(), ImageID: a.Recommended(aws.AL2023).Images[aws.StandardARM].ID})
	a.Expect(a.Instances()).To(ConsistOf(HaveField("Type.Name", "m6g.large")))
}

func TestWeightsCountTowardsCapacity(t *testing.T) {
	a := start(t)
	group := a.create(aws.GroupOptions{Size: 5, Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("m5.xlarge"), WeightedCapacity: new("2")}}})
	a.Expect(group.InService()).To(HaveLen(3))
}

func TestProtectedInstancesSurviveScaleIn(t *testing.T) {
	a := start(t)
	kept := a.create(aws.GroupOptions{Size: 2, MinSize: n(0)}).Members[0].ID
	a.protect(kept)
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(0)})).To(BeEmpty())
	a.Expect(ids(a.group().Members)).To(ConsistOf(kept))
}

func TestTerminatingAnInstance(t *testing.T) {
	a := start(t)
	members := a.create(aws.GroupOptions{Size: 3, MinSize: n(1)}).Members
	a.Expect(a.terminate(members[2].ID, true)).To(BeEmpty())
	a.Expect(a.terminate(members[2].ID, true)).To(BeEmpty())
	a.Expect(lo.Must(a.AutoScaling.Group("web")).DesiredCapacity).To(BeEquivalentTo(2))
	a.AutoScaling.Assume(autoscaling.Assumptions{DecrementAgain: true})
	a.Expect(a.terminate(members[2].ID, true)).To(BeEmpty())
	a.Expect(a.group().Members).To(HaveLen(1))
	last := a.group().Members[0].ID
	a.Expect(a.terminate(members[2].ID, false)).To(Equal("ValidationError"), "it has gone")
	a.Expect(a.terminate(last, true)).To(Equal("ValidationError"), "below the minimum")
	a.Expect(a.terminate(last, false)).To(BeEmpty())
	a.Expect(ids(a.group().InService())).To(ConsistOf(Not(Equal(last))))
}

func TestAnInstanceThatDiesIsReplacedUnlessLaunchesAreSuspended(t *testing.T) {
	a := start(t)
	dead := a.create(aws.GroupOptions{Size: 1}).Members[0].ID
	a.suspend("Launch")
	a.Expect(a.EC2.Terminate(dead)).To(Succeed())
	a.Expect(a.group().Members).To(BeEmpty())
	a.resume()
	a.Expect(a.group().InService()).To(HaveLen(1))
	a.suspend()
	a.Expect(a.group().Suspended).To(ContainElements("Launch", "Terminate", "ScheduledActions", "InstanceRefresh"))
}

func TestADayOfFailedLaunchesSuspendsThem(t *testing.T) {
	a := start(t)
	a.EC2.SetInsufficientCapacity(ec2.CapacityPool{})
	a.create(aws.GroupOptions{Size: 1})
	activities := lo.Must(a.scaling.DescribeScalingActivities(a.ctx, &assdk.DescribeScalingActivitiesInput{AutoScalingGroupName: new("web")})).Activities
	a.Expect(activities).To(ConsistOf(HaveField("StatusCode", astypes.ScalingActivityStatusCodeFailed)))
	a.Advance(23 * time.Hour)
	a.Expect(a.group().Suspended).To(BeEmpty())
	a.Advance(2 * time.Hour)
	a.Expect(a.group().Suspended).To(ConsistOf("Launch"))
}

func TestAWarmPoolSuppliesItsOldImage(t *testing.T) {
	a := start(t)
	before := a.create(aws.GroupOptions{Size: 1})
	lo.Must(a.scaling.PutWarmPool(a.ctx, &assdk.PutWarmPoolInput{AutoScalingGroupName: new("web"), PoolState: astypes.WarmPoolStateRunning}))
	a.Settle()
	a.Expect(lo.Must(a.scaling.DescribeWarmPool(a.ctx, &assdk.DescribeWarmPoolInput{AutoScalingGroupName: new("web")})).Instances).To(HaveLen(1))
	a.newVersion(before.Template.ID, aws.ReleaseOptions{})
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: version(before.Template.ID, "2"), DesiredCapacity: n(2)})).To(BeEmpty())
	a.Expect(images(a.group().InService())).To(Equal([]string{before.Members[0].ImageID, before.Members[0].ImageID}))
}

func TestOnlyItsOperatorChangesAManagedGroup(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{Change: func(in *assdk.CreateAutoScalingGroupInput) {
		in.Operator = &astypes.Operator{Principal: new("ecs.amazonaws.com")}
	}})
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(1)})).To(Equal("ValidationError"))
}

func TestDescribingGroups(t *testing.T) {
	a := start(t)
	for i := range 101 {
		lo.Must(a.CreateGroup(aws.GroupOptions{Name: fmt.Sprint("group-", i), Tags: map[string]string{"index": strconv.Itoa(i)}}))
	}
	filter := func(name string, values ...string) assdk.DescribeAutoScalingGroupsInput {
		return assdk.DescribeAutoScalingGroupsInput{Filters: []astypes.Filter{{Name: &name, Values: values}}}
	}
	names := lo.Times(51, func(i int) string { return fmt.Sprint("group-", i) })
	for name, test := range map[string]struct {
		in   assdk.DescribeAutoScalingGroupsInput
		want int
	}{
		"the default page":          {want: 50},
		"the largest page":          {assdk.DescribeAutoScalingGroupsInput{MaxRecords: n(100)}, 100},
		"51 names on a larger page": {assdk.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names, MaxRecords: n(100)}, 51},
		"an unknown name":           {assdk.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{"none"}}, 0},
		"either value":              {filter("tag:index", "1", "2"), 2},
		"a wildcard is text":        {filter("tag:index", "*"), 0},
	} {
		a.Expect(lo.Must(a.scaling.DescribeAutoScalingGroups(a.ctx, &test.in)).AutoScalingGroups).To(HaveLen(test.want), name)
	}
	for _, in := range []assdk.DescribeAutoScalingGroupsInput{
		{MaxRecords: n(101)}, {AutoScalingGroupNames: names}, filter("name", "group-1"), filter("tag:index", "1", "2", "3", "4", "5", "6"),
	} {
		a.Expect(code(a.scaling.DescribeAutoScalingGroups(a.ctx, &in))).To(Equal("ValidationError"))
	}
	a.Expect(code(a.scaling.DescribeAutoScalingGroups(a.ctx, &assdk.DescribeAutoScalingGroupsInput{NextToken: new("made-up")}))).To(Equal("InvalidNextToken"))

	a.LimitPages(40)
	var pages []int
	for paginator := assdk.NewDescribeAutoScalingGroupsPaginator(a.scaling, nil); paginator.HasMorePages(); {
		pages = append(pages, len(lo.Must(paginator.NextPage(a.ctx)).AutoScalingGroups))
	}
	a.Expect(pages).To(Equal([]int{40, 40, 21}))
}

// BenchmarkIdleTick is the work that a sandbox does twenty times a second, with 1,000 instances in 100 groups.
func BenchmarkIdleTick(b *testing.B) {
	cloud := lo.Must(aws.Start(aws.Options{Stepped: true}))
	b.Cleanup(func() { lo.Must0(cloud.Close()) })
	for i := range 50 {
		lo.Must(cloud.CreateGroup(aws.GroupOptions{Name: fmt.Sprint("group-", i), Size: 10}))
		lo.Must(cloud.CreateNodeGroup(aws.NodeGroupOptions{Name: fmt.Sprint("managed-", i), Size: 10}))
	}
	for b.Loop() {
		cloud.Step()
		cloud.Instances()
	}
}
