package aws_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/eks"
)

// guardedNodes are Ready, and have pods that cannot be evicted.
type guardedNodes struct{}

func (guardedNodes) Ready(context.Context, string) bool { return true }
func (guardedNodes) Drain(context.Context, string) bool { return false }

// createManaged adds the node group "system".
func (a *account) createManaged(options aws.NodeGroupOptions) eks.NodeGroup {
	options.Name = "system"
	return lo.Must(a.CreateNodeGroup(options))
}

func (a *account) nodeGroup() (ekstypes.Nodegroup, autoscaling.Group) {
	a.Settle()
	described := lo.Must(a.managed.DescribeNodegroup(a.ctx, &ekssdk.DescribeNodegroupInput{ClusterName: new(cluster), NodegroupName: new("system")})).Nodegroup
	return *described, lo.Must(a.AutoScaling.Group(*described.Resources.AutoScalingGroups[0].Name))
}

func (a *account) upgrade(in ekssdk.UpdateNodegroupVersionInput) string {
	in.ClusterName, in.NodegroupName = new(cluster), new("system")
	return code(a.managed.UpdateNodegroupVersion(a.ctx, &in))
}

func (a *account) scale(scaling ekstypes.NodegroupScalingConfig) string {
	return code(a.managed.UpdateNodegroupConfig(a.ctx, &ekssdk.UpdateNodegroupConfigInput{ClusterName: new(cluster), NodegroupName: new("system"), ScalingConfig: &scaling}))
}

// outcome returns the newest update's status, and its error codes.
func (a *account) outcome() []string {
	a.Settle()
	id := lo.Must(a.EKS.NodeGroup("system")).Updates[0].Id
	update := lo.Must(a.managed.DescribeUpdate(a.ctx, &ekssdk.DescribeUpdateInput{Name: new(cluster), NodegroupName: new("system"), UpdateId: id})).Update
	return append([]string{string(update.Status)}, lo.Map(update.Errors, func(e ekstypes.ErrorDetail, _ int) string { return string(e.ErrorCode) })...)
}

func to(release aws.Release) ekssdk.UpdateNodegroupVersionInput {
	return ekssdk.UpdateNodegroupVersionInput{Version: &release.KubernetesVersion, ReleaseVersion: &release.ReleaseVersion}
}

func TestANodeGroupLabelsItsNodesAndKeepsItsTags(t *testing.T) {
	a := start(t)
	taint := corev1.Taint{Key: "CriticalAddonsOnly", Effect: corev1.TaintEffectNoSchedule}
	a.createManaged(aws.NodeGroupOptions{Size: 1, Labels: map[string]string{"role": "system"}, Taints: []corev1.Taint{taint}, Tags: map[string]string{"team": "a"}})
	a.Expect(a.Instances()).To(ConsistOf(And(
		HaveField("NodeGroup", "system"), HaveField("Labels", HaveKeyWithValue("role", "system")), HaveField("Taints", ConsistOf(taint)),
	)))
	described, group := a.nodeGroup()
	a.Expect(described.Tags).To(HaveKey("team"))
	a.Expect(group.Tags).To(And(HaveKey("kubernetes.io/cluster/"+cluster), HaveKeyWithValue("eks:nodegroup-name", "system"), Not(HaveKey("team"))))
}

func TestAnUpdateLaunchesFirstAndEndsAtTheOldSize(t *testing.T) {
	for _, size := range []int32{0, 1, 3, 12} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			a := start(t)
			name := a.createManaged(aws.NodeGroupOptions{Size: size}).Group
			_, before := a.nodeGroup()
			release := lo.Must(a.Publish(aws.ReleaseOptions{}))
			a.Expect(a.upgrade(to(release))).To(BeEmpty())
			a.Expect(a.upgrade(to(release))).To(Equal("ResourceInUseException"))
			a.Expect(a.scale(ekstypes.NodegroupScalingConfig{MinSize: n(0)})).To(Equal("ResourceInUseException"))
			for a.Step() {
				a.Expect(len(lo.Must(a.AutoScaling.Group(name)).InService())).To(BeNumerically(">=", size))
			}
			a.Expect(a.outcome()).To(ConsistOf("Successful"))
			described, after := a.nodeGroup()
			a.Expect(*described.ReleaseVersion).To(Equal(release.ReleaseVersion))
			a.Expect(sizes(after)).To(Equal(sizes(before)))
			a.Expect(images(after.Members)).To(Equal(slices.Repeat([]string{release.ImageID()}, int(size))))
		})
	}
}

func TestAnUpdateFailsAfterFifteenMinutes(t *testing.T) {
	for reason, nodes := range map[string]eks.Nodes{"NodeCreationFailure": nil, "PodEvictionFailure": guardedNodes{}} {
		t.Run(reason, func(t *testing.T) {
			a := start(t)
			a.EKS.SetNodes(nodes)
			created := a.createManaged(aws.NodeGroupOptions{Size: 2})
			_, before := a.nodeGroup()
			a.Expect(a.upgrade(to(lo.Must(a.Publish(aws.ReleaseOptions{Broken: nodes == nil}))))).To(BeEmpty())
			a.Advance(14 * time.Minute)
			a.Expect(a.outcome()).To(ConsistOf("InProgress"))
			a.Advance(2 * time.Minute)
			a.Expect(a.outcome()).To(ConsistOf("Failed", reason))
			described, after := a.nodeGroup()
			a.Expect(described.Status).To(Equal(ekstypes.NodegroupStatusActive))
			a.Expect(described.ReleaseVersion).To(Equal(created.Description.ReleaseVersion))
			a.Expect(after.InService()).To(Equal(before.InService()))
			a.Expect(sizes(after)).To(Equal(sizes(before)))
		})
	}
}

func TestAForcedUpdateGoesPastDisruptionBudgets(t *testing.T) {
	a := start(t)
	a.EKS.SetNodes(guardedNodes{})
	a.createManaged(aws.NodeGroupOptions{Size: 1})
	lo.Must(a.Publish(aws.ReleaseOptions{}))
	a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{Force: true})).To(BeEmpty())
	a.Advance(time.Hour)
	a.Expect(a.outcome()).To(ConsistOf("Successful"))
}

func TestATypedNodeGroupOnlyGoesForward(t *testing.T) {
	a := start(t)
	older := a.Recommended(aws.AL2023)
	lo.Must(a.Publish(aws.ReleaseOptions{}))
	a.createManaged(aws.NodeGroupOptions{})
	a.Expect(a.upgrade(to(older))).To(Equal("InvalidParameterException"))
	a.Expect(a.upgrade(to(a.Recommended(aws.Bottlerocket)))).To(Equal("InvalidParameterException"))
	next := lo.Must(a.Publish(aws.ReleaseOptions{KubernetesVersion: "1.35"}))
	a.Expect(a.upgrade(to(next))).To(Equal("InvalidParameterException"))

	a.EKS.SetVersion("1.35")
	a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{})).To(BeEmpty())
	described, _ := a.nodeGroup()
	a.Expect(*described.Version).To(Equal("1.35"), "an omitted version upgrades Kubernetes")
}

func TestACustomNodeGroupFollowsItsLaunchTemplateEitherWay(t *testing.T) {
	a := start(t)
	created := a.createManaged(aws.NodeGroupOptions{Size: 1, AMIType: ekstypes.AMITypesCustom}).Description
	id := created.LaunchTemplate.Id
	for _, step := range [][2]string{{"2", a.newVersion(*id, aws.ReleaseOptions{})}, {"1", *created.ReleaseVersion}} {
		template := &ekstypes.LaunchTemplateSpecification{Id: id, Version: &step[0]}
		a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{LaunchTemplate: template, Version: created.Version})).To(Equal("InvalidParameterException"))
		a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{LaunchTemplate: template})).To(BeEmpty())
		described, group := a.nodeGroup()
		a.Expect(*described.ReleaseVersion).To(Equal(step[1]))
		a.Expect(images(group.Members)).To(ConsistOf(step[1]))
	}
	other := &ekstypes.LaunchTemplateSpecification{Id: new(a.create(aws.GroupOptions{}).Template.ID)}
	a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{LaunchTemplate: other})).To(Equal("InvalidParameterException"))
}

func TestARepeatedTokenStartsNoSecondUpdate(t *testing.T) {
	a := start(t)
	a.createManaged(aws.NodeGroupOptions{})
	a.Expect(a.upgrade(ekssdk.UpdateNodegroupVersionInput{ClientRequestToken: new(strings.Repeat("a", 32))})).To(Equal("InvalidParameterException"))
	in := ekssdk.UpdateNodegroupVersionInput{ClientRequestToken: new(strings.Repeat("a", 33))}
	a.Expect([]string{a.upgrade(in), a.upgrade(in)}).To(HaveEach(BeEmpty()))
	a.Expect(lo.Must(a.managed.ListUpdates(a.ctx, &ekssdk.ListUpdatesInput{Name: new(cluster), NodegroupName: new("system")})).UpdateIds).To(HaveLen(1))
}

func TestScalingDownOutwaitsDisruptionBudgets(t *testing.T) {
	a := start(t)
	a.EKS.SetNodes(guardedNodes{})
	a.createManaged(aws.NodeGroupOptions{Size: 1})
	a.Expect(a.scale(ekstypes.NodegroupScalingConfig{DesiredSize: n(0)})).To(Equal("InvalidParameterException"))
	a.Expect(a.scale(ekstypes.NodegroupScalingConfig{MinSize: n(0), DesiredSize: n(0), MaxSize: n(0)})).To(Equal("InvalidParameterException"))
	a.Expect(a.scale(ekstypes.NodegroupScalingConfig{MinSize: n(0), DesiredSize: n(0)})).To(BeEmpty())
	a.Expect(a.outcome()).To(ConsistOf("Successful"))
	a.Advance(14 * time.Minute)
	a.Expect(a.running(a.Instances()[0].ID)).To(BeTrue())
	a.Advance(time.Minute)
	a.Expect(a.running(a.Instances()[0].ID)).To(BeFalse())
}

func TestWhatEKSMakesOfChangesToItsGroup(t *testing.T) {
	a := start(t)
	name := a.createManaged(aws.NodeGroupOptions{MaxSize: 2}).Group
	lo.Must(a.scaling.UpdateAutoScalingGroup(a.ctx, &assdk.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, MinSize: n(2)}))
	described, group := a.nodeGroup()
	a.Expect(*described.ScalingConfig.DesiredSize).To(BeZero())
	a.Advance(time.Minute)
	described, _ = a.nodeGroup()
	a.Expect([]int32{*described.ScalingConfig.MinSize, *described.ScalingConfig.DesiredSize}).To(Equal([]int32{0, 2}))

	a.newVersion(group.Template.ID, aws.ReleaseOptions{})
	lo.Must(a.scaling.UpdateAutoScalingGroup(a.ctx, &assdk.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: &name,
		MixedInstancesPolicy: &astypes.MixedInstancesPolicy{LaunchTemplate: &astypes.LaunchTemplate{LaunchTemplateSpecification: version(group.Template.ID, "2")}},
	}))
	described, _ = a.nodeGroup()
	a.Expect(described.Status).To(Equal(ekstypes.NodegroupStatusDegraded))
	a.Expect(described.Health.Issues).To(ConsistOf(HaveField("Code", ekstypes.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch)))
}
