package autoscaling

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const maxFilterValues = 5

func (g *group) describe(withInstances bool) types.AutoScalingGroup {
	description := g.config
	if withInstances {
		description.Instances = lo.Map(g.members, func(m *member, _ int) types.Instance { return m.describe() })
	}
	if g.config.WarmPoolConfiguration != nil {
		description.WarmPoolSize = new(int32(len(g.warm)))
	}
	return description
}

func (m *member) describe() types.Instance {
	instance := types.Instance{
		InstanceId: &m.ID, InstanceType: &m.instanceType, AvailabilityZone: &m.Zone, LifecycleState: m.State,
		HealthStatus: new(lo.Ternary(m.unhealthy, "Unhealthy", "Healthy")), ProtectedFromScaleIn: new(m.Protected),
		ImageId: m.override.ImageId, WeightedCapacity: m.override.WeightedCapacity, LaunchConfigurationName: m.launchConfiguration,
	}
	if m.launchConfiguration == nil {
		instance.LaunchTemplate = specification(m.Template)
	}
	return instance
}

func (s *Service) describeGroups(caller wire.Caller, in *sdk.DescribeAutoScalingGroupsInput) (*sdk.DescribeAutoScalingGroupsOutput, error) {
	if err := atMost("group names", in.AutoScalingGroupNames, int(max(50, lo.FromPtr(in.MaxRecords)))); err != nil {
		return nil, err
	}
	groups := lo.Filter(s.sorted(), func(g *group, _ int) bool { return among(in.AutoScalingGroupNames, g.name) })
	for _, filter := range in.Filters {
		matches, err := tagFilter(filter)
		if err != nil {
			return nil, err
		}
		groups = lo.Filter(groups, func(g *group, _ int) bool { return slices.ContainsFunc(g.config.Tags, matches) })
	}
	page, next, err := wire.Page(caller, paging(100), groups, in.MaxRecords, in.NextToken)
	return &sdk.DescribeAutoScalingGroupsOutput{
		AutoScalingGroups: lo.Map(page, func(g *group, _ int) types.AutoScalingGroup {
			return g.describe(lo.FromPtrOr(in.IncludeInstances, true))
		}),
		NextToken: next,
	}, err
}

// tagFilter compares literally: unlike EC2's filters, these have no wildcards.
func tagFilter(filter types.Filter) (func(types.TagDescription) bool, error) {
	if err := atMost("values of a filter", filter.Values, maxFilterValues); err != nil {
		return nil, err
	}
	name := lo.FromPtr(filter.Name)
	switch key, isTag := strings.CutPrefix(name, "tag:"); {
	case isTag:
		return func(tag types.TagDescription) bool {
			return *tag.Key == key && slices.Contains(filter.Values, *tag.Value)
		}, nil
	case name == "tag-key":
		return func(tag types.TagDescription) bool { return slices.Contains(filter.Values, *tag.Key) }, nil
	case name == "tag-value":
		return func(tag types.TagDescription) bool { return slices.Contains(filter.Values, *tag.Value) }, nil
	}
	return nil, invalid("Filter type %s is not correct. Allowed Filter types are: tag-key tag-value tag:<key>", name)
}

func (s *Service) describeInstances(caller wire.Caller, in *sdk.DescribeAutoScalingInstancesInput) (*sdk.DescribeAutoScalingInstancesOutput, error) {
	if err := atMost("instance ids", in.InstanceIds, 50); err != nil {
		return nil, err
	}
	members := lo.Filter(lo.Values(s.members), func(m *member, _ int) bool { return among(in.InstanceIds, m.ID) })
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.ID, b.ID) })
	page, next, err := wire.Page(caller, paging(50), members, in.MaxRecords, in.NextToken)
	return &sdk.DescribeAutoScalingInstancesOutput{NextToken: next, AutoScalingInstances: lo.Map(page, func(m *member, _ int) types.AutoScalingInstanceDetails {
		details := wire.Convert[types.AutoScalingInstanceDetails](m.describe())
		// This operation alone writes the health in capitals.
		details.AutoScalingGroupName, details.HealthStatus = &m.group.name, new(strings.ToUpper(*details.HealthStatus))
		return details
	})}, err
}
