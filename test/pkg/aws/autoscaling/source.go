package autoscaling

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

var errOneSource = invalid("Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.")

// source is what a group launches from. One of its fields is set.
type source struct {
	template      *types.LaunchTemplateSpecification
	policy        *types.MixedInstancesPolicy
	configuration *string
}

func sourceOf(config types.AutoScalingGroup) source {
	return source{config.LaunchTemplate, config.MixedInstancesPolicy, config.LaunchConfigurationName}
}

func (g *group) source() source {
	return sourceOf(g.config)
}

func (g *group) setSource(from source) {
	g.config.LaunchTemplate, g.config.MixedInstancesPolicy, g.config.LaunchConfigurationName = from.template, from.policy, from.configuration
}

func (from source) mixed() types.LaunchTemplate {
	return lo.FromPtr(lo.FromPtr(from.policy).LaunchTemplate)
}

func (from source) base() *types.LaunchTemplateSpecification {
	return cmp.Or(from.template, from.mixed().LaunchTemplateSpecification)
}

// templates returns every launch template that the source names.
func (from source) templates() []ec2.TemplateReference {
	var references []ec2.TemplateReference
	from.mapTemplates(func(spec *types.LaunchTemplateSpecification) *types.LaunchTemplateSpecification {
		references = append(references, reference(spec))
		return spec
	})
	return references
}

// mapTemplates returns a copy of the source with each launch template that it names replaced.
func (from source) mapTemplates(change func(*types.LaunchTemplateSpecification) *types.LaunchTemplateSpecification) source {
	replace := func(spec **types.LaunchTemplateSpecification) {
		if *spec != nil {
			*spec = change(*spec)
		}
	}
	replace(&from.template)
	if from.policy != nil {
		mixed := from.mixed()
		mixed.Overrides = slices.Clone(mixed.Overrides)
		replace(&mixed.LaunchTemplateSpecification)
		for i := range mixed.Overrides {
			replace(&mixed.Overrides[i].LaunchTemplateSpecification)
		}
		from.policy = &types.MixedInstancesPolicy{InstancesDistribution: from.policy.InstancesDistribution, LaunchTemplate: &mixed}
	}
	return from
}

// asRequest drops the names of launch templates: a description has both id and name, and a request may not.
func (from source) asRequest() source {
	return from.mapTemplates(func(spec *types.LaunchTemplateSpecification) *types.LaunchTemplateSpecification {
		return &types.LaunchTemplateSpecification{LaunchTemplateId: spec.LaunchTemplateId, Version: spec.Version}
	})
}

// admit checks a requested source, with the dry run of a launch that Auto Scaling makes as the caller, and returns it
// as it will be described.
func (s *Service) admit(caller wire.Caller, from source, subnet ec2.Subnet) (source, error) {
	if lo.Count([]bool{from.template != nil, from.policy != nil, from.configuration != nil}, true) != 1 {
		return source{}, errOneSource
	}
	if from.policy != nil && from.base() == nil {
		return source{}, invalid("A mixed instances policy must specify a launch template")
	}
	var err error
	from = from.mapTemplates(func(spec *types.LaunchTemplateSpecification) *types.LaunchTemplateSpecification {
		template, _, resolveErr := s.ec2.Resolve(ec2.TemplateReference{
			ID: lo.FromPtr(spec.LaunchTemplateId), Name: lo.FromPtr(spec.LaunchTemplateName), Version: lo.FromPtr(spec.Version),
		})
		err = cmp.Or(err, resolveErr)
		return specification(ec2.TemplateReference{ID: template.ID, Name: template.Name, Version: lo.FromPtrOr(spec.Version, ec2.VersionDefault)})
	})
	if err = cmp.Or(err, s.rehearse(from, subnet)); err != nil {
		return source{}, invalid("You must use a valid fully-formed launch template. %s", wire.AsError(err).Message)
	}
	return from, s.authorizeLaunch(caller, from)
}

func (s *Service) rehearse(from source, subnet ec2.Subnet) error {
	offers, err := s.offers(from)
	for _, o := range offers {
		o.request.SubnetID = subnet.ID
		_, planErr := s.ec2.Plan(o.request)
		err = cmp.Or(err, planErr)
	}
	return err
}

func (s *Service) authorizeLaunch(caller wire.Caller, from source) error {
	for _, template := range from.templates() {
		accesses, err := s.ec2.LaunchAccess(template)
		if err != nil {
			return invalid("You must use a valid fully-formed launch template. %s", wire.AsError(err).Message)
		}
		// AWS does not say which permission is missing.
		if _, denied := caller.Denied(accesses...); denied {
			return wire.Query().Error(wire.Denied, "You are not authorized to use launch template: "+template.ID)
		}
	}
	return nil
}

func (s *Service) anyVersion(from source, matches func(ec2.LaunchTemplateVersion) bool) bool {
	return slices.ContainsFunc(from.templates(), func(template ec2.TemplateReference) bool {
		_, version, err := s.ec2.Resolve(template)
		return err == nil && matches(version)
	})
}

func (s *Service) usesParameter(from source) bool {
	return s.anyVersion(from, func(v ec2.LaunchTemplateVersion) bool { return strings.HasPrefix(v.ImageID(), "resolve:ssm:") })
}

func (s *Service) attributeBased(from source) bool {
	return slices.ContainsFunc(from.mixed().Overrides, func(o types.LaunchTemplateOverrides) bool { return o.InstanceRequirements != nil }) ||
		s.anyVersion(from, func(v ec2.LaunchTemplateVersion) bool { return v.Data.InstanceRequirements != nil })
}

func (s *Service) createLaunchConfiguration(_ wire.Caller, in *sdk.CreateLaunchConfigurationInput) (*sdk.CreateLaunchConfigurationOutput, error) {
	if err := wire.Refuse(in, "BlockDeviceMappings", "InstanceId", "SpotPrice"); err != nil {
		return nil, err
	}
	name := lo.FromPtr(in.LaunchConfigurationName)
	if _, exists := s.launchConfigurations[name]; exists {
		return nil, wire.Errorf("AlreadyExists", "Launch Configuration by this name already exists - A launch configuration already exists with the name %s", name)
	}
	s.launchConfigurations[name] = ec2types.ResponseLaunchTemplateData{
		ImageId: in.ImageId, InstanceType: ec2types.InstanceType(lo.FromPtr(in.InstanceType)), UserData: in.UserData, SecurityGroupIds: in.SecurityGroups,
	}
	return &sdk.CreateLaunchConfigurationOutput{}, nil
}

// reference names a described launch template by its id alone.
func reference(spec *types.LaunchTemplateSpecification) ec2.TemplateReference {
	described := lo.FromPtr(spec)
	return ec2.TemplateReference{ID: lo.FromPtr(described.LaunchTemplateId), Version: lo.FromPtr(described.Version)}
}

func specification(template ec2.TemplateReference) *types.LaunchTemplateSpecification {
	return &types.LaunchTemplateSpecification{LaunchTemplateId: &template.ID, LaunchTemplateName: &template.Name, Version: &template.Version}
}
