package autoscaling

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

var terminationPolicies = []string{"Default", "AllocationStrategy", "OldestLaunchTemplate", "OldestLaunchConfiguration", "OldestInstance", "NewestInstance"}

// Create adds a group.
func (s *Service) Create(in *sdk.CreateAutoScalingGroupInput) error {
	return wire.Invoke(wire.Locked(&s.mu, s.createGroup), in)
}

// Update changes what is set in the input.
func (s *Service) Update(in *sdk.UpdateAutoScalingGroupInput) error {
	return wire.Invoke(onGroup(s, (*group).update), in)
}

// Delete removes a group and terminates its instances, past any hooks.
func (s *Service) Delete(name string) error {
	return wire.Invoke(onGroup(s, (*group).delete), &sdk.DeleteAutoScalingGroupInput{AutoScalingGroupName: &name, ForceDelete: new(true)})
}

func (s *Service) createGroup(caller wire.Caller, in *sdk.CreateAutoScalingGroupInput) (*sdk.CreateAutoScalingGroupOutput, error) {
	name := lo.FromPtr(in.AutoScalingGroupName)
	switch {
	case name == "" || len(name) > 255 || strings.Contains(name, ":"):
		return nil, invalid("The name of a group has 1 to 255 characters, and no colon")
	case s.groups[name] != nil:
		return nil, wire.Errorf("AlreadyExists", "AutoScalingGroup by this name already exists - A group with the name %s already exists", name)
	case in.MinSize == nil || in.MaxSize == nil:
		return nil, invalid("MinSize and MaxSize are required")
	case in.LaunchTemplate == nil && in.MixedInstancesPolicy == nil && in.LaunchConfigurationName == nil:
		return nil, errOneSource
	}
	if err := wire.Refuse(in, "InstanceId"); err != nil {
		return nil, err
	}
	g := &group{service: s, name: name, config: types.AutoScalingGroup{
		AutoScalingGroupARN: new(groupARN(wire.NewUUID(), name)), CreatedTime: new(s.now()),
		MinSize: in.MinSize, MaxSize: in.MaxSize, DesiredCapacity: in.MinSize,
		DefaultCooldown: new(int32(300)), HealthCheckType: new("EC2"), HealthCheckGracePeriod: new(int32(0)),
		TerminationPolicies: []string{"Default"}, NewInstancesProtectedFromScaleIn: new(false),
	}}
	changes := wire.Convert[types.AutoScalingGroup](in)
	changes.Tags = nil
	if err := cmp.Or(g.configure(caller, changes), validateTags(in.Tags)); err != nil {
		return nil, err
	}
	for _, tag := range in.Tags {
		g.putTag(tag)
	}
	for _, hook := range in.LifecycleHookSpecificationList {
		if _, err := g.putHook(caller, new(wire.Convert[sdk.PutLifecycleHookInput](hook))); err != nil {
			return nil, err
		}
	}
	s.groups[name] = g
	return &sdk.CreateAutoScalingGroupOutput{}, nil
}

func (g *group) update(caller wire.Caller, in *sdk.UpdateAutoScalingGroupInput) (*sdk.UpdateAutoScalingGroupOutput, error) {
	return &sdk.UpdateAutoScalingGroupOutput{}, g.configure(caller, wire.Convert[types.AutoScalingGroup](in))
}

// configure applies what is set in changes, or nothing if any of it is invalid.
func (g *group) configure(caller wire.Caller, changes types.AutoScalingGroup) error {
	if err := validateSettings(changes); err != nil {
		return err
	}
	config, err := resized(wire.Overlay(g.config, changes), changes.DesiredCapacity)
	if err != nil {
		return err
	}
	subnets, err := g.service.subnets(config)
	if err != nil {
		return err
	}
	config.AvailabilityZones = lo.Uniq(lo.Map(subnets, func(s ec2.Subnet, _ int) string { return s.Zone }))
	from := g.source()
	if wanted := sourceOf(changes); wanted != (source{}) {
		if from, err = g.changeSource(caller, wanted, subnets[0]); err != nil {
			return err
		}
	} else if g.service.assume.CheckLaunchOnResize {
		if err := g.service.authorizeLaunch(caller, from); err != nil {
			return err
		}
	}
	g.config = config
	g.setSource(from)
	return nil
}

func (g *group) changeSource(caller wire.Caller, wanted source, subnet ec2.Subnet) (source, error) {
	if r := g.activeRefresh(); r != nil && r.DesiredConfiguration != nil {
		return source{}, invalid("An active instance refresh with a desired configuration exists. All configuration options derived from the desired configuration are not available for update while the instance refresh is active.")
	}
	// An update keeps the parts of a mixed instances policy that it leaves out.
	if current := g.config.MixedInstancesPolicy; current != nil && wanted.policy != nil {
		wanted.policy = &types.MixedInstancesPolicy{
			InstancesDistribution: new(wire.Overlay(lo.FromPtr(current.InstancesDistribution), lo.FromPtr(wanted.policy.InstancesDistribution))),
			LaunchTemplate:        new(wire.Overlay(g.source().asRequest().mixed(), wanted.mixed())),
		}
	}
	return g.service.admit(caller, wanted, subnet)
}

func validateSettings(changes types.AutoScalingGroup) error {
	if unknown := lo.Without(changes.TerminationPolicies, terminationPolicies...); len(unknown) > 0 {
		return wire.NotSimulated("the termination policy " + unknown[0])
	}
	policy := lo.FromPtr(changes.InstanceMaintenancePolicy)
	return cmp.Or(
		wire.Refuse(&changes, "AvailabilityZones", "AvailabilityZoneIds", "DeletionProtection", "LoadBalancerNames", "MaxInstanceLifetime", "TargetGroupARNs", "TrafficSources"),
		validateHealthyRange(policy.MinHealthyPercentage, policy.MaxHealthyPercentage),
	)
}

// resized checks a group's sizes. A desired capacity that was not asked for follows the bounds.
func resized(config types.AutoScalingGroup, asked *int32) (types.AutoScalingGroup, error) {
	lowest, highest := *config.MinSize, *config.MaxSize
	switch {
	case lowest < 0:
		return config, invalid("Min bound, %d, must be greater than or equal to 0", lowest)
	case highest < lowest:
		return config, invalid("Max bound, %d, must be greater than or equal to min bound, %d", highest, lowest)
	case asked != nil && (*asked < lowest || *asked > highest):
		return config, invalid("Desired capacity:%d must be between the specified min size:%d and max size:%d", *asked, lowest, highest)
	}
	config.DesiredCapacity = new(lo.Clamp(*config.DesiredCapacity, lowest, highest))
	return config, nil
}

func (g *group) resize(lowest, highest, desired *int32) error {
	config, err := resized(wire.Overlay(g.config, types.AutoScalingGroup{MinSize: lowest, MaxSize: highest, DesiredCapacity: desired}), desired)
	if err == nil {
		g.config = config
	}
	return err
}

func (g *group) setDesiredCapacity(_ wire.Caller, in *sdk.SetDesiredCapacityInput) (*sdk.SetDesiredCapacityOutput, error) {
	if lo.FromPtr(in.HonorCooldown) {
		return nil, wire.NotSimulated("cooldowns")
	}
	return &sdk.SetDesiredCapacityOutput{}, g.resize(nil, nil, in.DesiredCapacity)
}

func (s *Service) subnets(config types.AutoScalingGroup) ([]ec2.Subnet, error) {
	ids := strings.Split(lo.FromPtr(config.VPCZoneIdentifier), ",")
	subnets := lo.Filter(s.ec2.Subnets(), func(subnet ec2.Subnet, _ int) bool { return slices.Contains(ids, subnet.ID) })
	if len(subnets) != len(ids) {
		return nil, invalid("VPCZoneIdentifier '%s' is not a list of subnets that exist", lo.FromPtr(config.VPCZoneIdentifier))
	}
	return subnets, nil
}

func (g *group) delete(_ wire.Caller, in *sdk.DeleteAutoScalingGroupInput) (*sdk.DeleteAutoScalingGroupOutput, error) {
	members := slices.Concat(g.members, g.warm)
	if len(members) > 0 && !lo.FromPtr(in.ForceDelete) {
		return nil, wire.Errorf("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances or pending Spot instance request(s) still in the group.")
	}
	for _, m := range members {
		m.remove()
	}
	delete(g.service.groups, g.name)
	return &sdk.DeleteAutoScalingGroupOutput{}, nil
}
