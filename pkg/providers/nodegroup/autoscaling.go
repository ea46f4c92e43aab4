package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const managedNodeGroupTagKey = "eks:nodegroup-name"

// AutoScalingGroups returns the Auto Scaling groups that carry the cluster's tag, by name. Those behind managed node
// groups are among them, with OwnedBy set.
func (p *Provider) AutoScalingGroups(ctx context.Context) ([]nodegroup.Group, error) {
	described, err := p.describeGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []astypes.Filter{{Name: aws.String("tag-key"), Values: []string{nodegroup.ClusterTagKey(p.clusterName)}}},
	})
	return newGroups(described), err
}

// EveryAutoScalingGroup returns all the groups in the account and region, to find those that share a launch template.
func (p *Provider) EveryAutoScalingGroup(ctx context.Context) ([]nodegroup.Group, error) {
	described, err := p.describeGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{})
	return newGroups(described), err
}

// ReplaceInstance terminates an instance and leaves the desired capacity, so that its group launches another.
func (p *Provider) ReplaceInstance(ctx context.Context, instanceID string) error {
	_, err := p.autoscaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &instanceID, ShouldDecrementDesiredCapacity: aws.Bool(false),
	})
	if err != nil && !says(err, "Instance Id not found") {
		return fmt.Errorf("terminating instance %s, %w", instanceID, p.explain(err))
	}
	return nil
}

// pointAt moves a group from one numbered version of its launch template to another.
func (p *Provider) pointAt(ctx context.Context, g nodegroup.Group, version string) error {
	// A mixed instances policy is sent whole, so it is read at the last moment.
	described, err := p.describeGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{g.Name}})
	if err != nil {
		return err
	}
	if len(described) == 0 || newLaunch(described[0]).Template != g.Launch.Template {
		return fmt.Errorf("the launch template of group %s has just been changed", g.Name)
	}
	template := &astypes.LaunchTemplateSpecification{Version: &version}
	template.LaunchTemplateId, template.LaunchTemplateName = idOrName(g.Launch.Template)
	input := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.Name, LaunchTemplate: template}
	if policy := described[0].MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		policy.LaunchTemplate.LaunchTemplateSpecification = template
		input.LaunchTemplate, input.MixedInstancesPolicy = nil, policy
	}
	if _, err := p.autoscaling.UpdateAutoScalingGroup(ctx, input); err != nil {
		return fmt.Errorf("pointing the group at launch template version %s, %w", version, p.explain(err))
	}
	return nil
}

func (p *Provider) describeGroups(ctx context.Context, input *autoscaling.DescribeAutoScalingGroupsInput) ([]astypes.AutoScalingGroup, error) {
	input.MaxRecords = aws.Int32(100)
	var groups []astypes.AutoScalingGroup
	for pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(p.autoscaling, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describing auto scaling groups, %w", p.explain(err))
		}
		groups = append(groups, page.AutoScalingGroups...)
	}
	return groups, nil
}

func newGroups(described []astypes.AutoScalingGroup) []nodegroup.Group {
	groups := lo.Map(described, func(g astypes.AutoScalingGroup, _ int) nodegroup.Group { return newGroup(g) })
	slices.SortFunc(groups, func(a, b nodegroup.Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

func newGroup(in astypes.AutoScalingGroup) nodegroup.Group {
	name := aws.ToString(in.AutoScalingGroupName)
	tags := lo.SliceToMap(in.Tags, func(t astypes.TagDescription) (string, string) { return aws.ToString(t.Key), aws.ToString(t.Value) })
	instances := lo.Map(in.Instances, func(i astypes.Instance, _ int) nodegroup.Instance { return newInstance(i) })
	slices.SortFunc(instances, func(a, b nodegroup.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return nodegroup.Group{
		NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: name},
		AutoScalingGroup:   name,
		Tags:               tags,
		Size:               nodegroup.Size{Min: aws.ToInt32(in.MinSize), Max: aws.ToInt32(in.MaxSize), Desired: aws.ToInt32(in.DesiredCapacity)},
		Instances:          instances,
		Zones:              int32(len(in.AvailabilityZones)),
		SuspendedProcesses: lo.Map(in.SuspendedProcesses, func(s astypes.SuspendedProcess, _ int) string { return aws.ToString(s.ProcessName) }),
		Deleting:           aws.ToString(in.Status) != "", // AWS sets a status only while it deletes the group.
		Operator:           aws.ToString(lo.FromPtr(in.Operator).Principal),
		OwnedBy:            tags[managedNodeGroupTagKey],
		WarmPool:           in.WarmPoolConfiguration != nil,
		WarmPoolConfig:     newWarmPool(in.WarmPoolConfiguration),
		Launch:             newLaunch(in),
	}
}

func newInstance(in astypes.Instance) nodegroup.Instance {
	weight, err := strconv.ParseInt(aws.ToString(in.WeightedCapacity), 10, 32)
	if err != nil {
		weight = 1
	}
	return nodegroup.Instance{
		ID:        aws.ToString(in.InstanceId),
		Type:      aws.ToString(in.InstanceType),
		Zone:      aws.ToString(in.AvailabilityZone),
		State:     nodegroup.InstanceState(in.LifecycleState),
		Protected: aws.ToBool(in.ProtectedFromScaleIn),
		Weight:    int32(weight),
		Template:  newTemplateReference(in.LaunchTemplate),
	}
}

func newLaunch(in astypes.AutoScalingGroup) nodegroup.Launch {
	if in.MixedInstancesPolicy == nil || in.MixedInstancesPolicy.LaunchTemplate == nil {
		return nodegroup.Launch{Template: newTemplateReference(in.LaunchTemplate), Configuration: aws.ToString(in.LaunchConfigurationName)}
	}
	mixed := in.MixedInstancesPolicy.LaunchTemplate
	launch := nodegroup.Launch{Template: newTemplateReference(mixed.LaunchTemplateSpecification)}
	for _, override := range mixed.Overrides {
		if override.InstanceType != nil {
			launch.InstanceTypes = append(launch.InstanceTypes, *override.InstanceType)
		}
		if override.LaunchTemplateSpecification != nil {
			launch.OverrideTemplates = append(launch.OverrideTemplates, newTemplateReference(override.LaunchTemplateSpecification))
		}
		if override.ImageId != nil {
			launch.OverrideImages = append(launch.OverrideImages, *override.ImageId)
		}
		launch.AttributeBased = launch.AttributeBased || override.InstanceRequirements != nil
	}
	return launch
}

func newTemplateReference(in *astypes.LaunchTemplateSpecification) nodegroup.TemplateReference {
	if in == nil {
		return nodegroup.TemplateReference{}
	}
	return nodegroup.TemplateReference{
		ID:      aws.ToString(in.LaunchTemplateId),
		Name:    aws.ToString(in.LaunchTemplateName),
		Version: cmp.Or(aws.ToString(in.Version), nodegroup.VersionDefault),
	}
}
