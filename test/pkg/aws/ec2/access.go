package ec2

import (
	"cmp"
	"strconv"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// LaunchAccess lists what a dry run of RunInstances with a launch template needs. Auto Scaling and EKS make one on
// behalf of whoever hands them a template.
func (s *Service) LaunchAccess(template TemplateReference) ([]wire.Access, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.launchAccess("ec2:RunInstances", template, nil)
}

func (s *Service) access(input any) ([]wire.Access, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch in := input.(type) {
	case *sdk.CreateLaunchTemplateInput:
		return []wire.Access{{Resource: wire.ARN("ec2", "launch-template/*"), RequestTags: tagsFor(types.ResourceTypeLaunchTemplate, in.TagSpecifications)}}, nil
	case *sdk.CreateLaunchTemplateVersionInput:
		return s.templateAccess(in.LaunchTemplateId, in.LaunchTemplateName)
	case *sdk.ModifyLaunchTemplateInput:
		return s.templateAccess(in.LaunchTemplateId, in.LaunchTemplateName)
	case *sdk.DeleteLaunchTemplateInput:
		return s.templateAccess(in.LaunchTemplateId, in.LaunchTemplateName)
	case *sdk.DeleteLaunchTemplateVersionsInput:
		return s.templateAccess(in.LaunchTemplateId, in.LaunchTemplateName)
	case *sdk.CreateTagsInput:
		return s.resourceAccess(in.Resources, tagMap(in.Tags))
	case *sdk.DeleteTagsInput:
		return s.resourceAccess(in.Resources, tagMap(in.Tags))
	case *sdk.TerminateInstancesInput:
		return s.resourceAccess(in.InstanceIds, nil)
	case *sdk.RebootInstancesInput:
		return s.resourceAccess(in.InstanceIds, nil)
	case *sdk.RunInstancesInput:
		template := lo.FromPtr(in.LaunchTemplate)
		return s.launchAccess("ec2:RunInstances", reference(template.LaunchTemplateId, template.LaunchTemplateName, template.Version), in.TagSpecifications)
	case *sdk.CreateFleetInput:
		return s.fleetAccess(in)
	}
	return nil, nil
}

func (s *Service) templateAccess(id, name *string) ([]wire.Access, error) {
	template, err := s.findTemplate(id, name)
	if err != nil {
		return nil, err
	}
	return []wire.Access{{Resource: template.arn(), ResourceTags: template.Tags}}, nil
}

func (s *Service) resourceAccess(ids []string, requestTags map[string]string) ([]wire.Access, error) {
	var accesses []wire.Access
	for _, id := range ids {
		resource, err := s.findTagged(id)
		if err != nil {
			return nil, err
		}
		accesses = append(accesses, wire.Access{Resource: resource.arn, ResourceTags: *resource.tags, RequestTags: requestTags})
	}
	return accesses, nil
}

func (s *Service) fleetAccess(in *sdk.CreateFleetInput) ([]wire.Access, error) {
	var accesses []wire.Access
	for _, config := range in.LaunchTemplateConfigs {
		template := lo.FromPtr(config.LaunchTemplateSpecification)
		needed, err := s.launchAccess("ec2:CreateFleet", reference(template.LaunchTemplateId, template.LaunchTemplateName, template.Version), in.TagSpecifications)
		if err != nil {
			return nil, err
		}
		accesses = append(accesses, needed...)
	}
	return accesses, nil
}

// launchAccess asks for the action on everything that a launch uses or creates, and for tagging and passing the role.
func (s *Service) launchAccess(action string, reference TemplateReference, requested []types.TagSpecification) ([]wire.Access, error) {
	template, version, err := s.resolve(reference)
	if err != nil {
		return nil, err
	}
	use := func(resource string, tags map[string]string, fromTemplate bool) wire.Access {
		return wire.Access{Action: action, Resource: resource, ResourceTags: tags, Context: map[string]string{
			"ec2:LaunchTemplate": template.arn(), "ec2:IsLaunchTemplateResource": strconv.FormatBool(fromTemplate),
		}}
	}
	accesses := []wire.Access{
		use(template.arn(), template.Tags, true),
		use(imageARN(version.ImageID()), nil, true),
		use(wire.ARN("ec2", "subnet/"+s.subnets[0].ID), s.subnets[0].Tags, false),
	}
	for _, group := range s.securityGroups {
		if lo.Contains(securityGroupIDs(version.Data), group.ID) {
			accesses = append(accesses, use(wire.ARN("ec2", "security-group/"+group.ID), group.Tags, true))
		}
	}
	if version.Data.KeyName != nil {
		accesses = append(accesses, use(wire.ARN("ec2", "key-pair/"+*version.Data.KeyName), nil, true))
	}
	for _, kind := range []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface} {
		create := use(wire.ARN("ec2", string(kind)+"/*"), nil, true)
		create.RequestTags = lo.Assign(templateTags(version.Data, kind), tagsFor(kind, requested))
		accesses = append(accesses, create)
		if len(create.RequestTags) > 0 {
			accesses = append(accesses, wire.Access{
				Action: "ec2:CreateTags", Resource: create.Resource, RequestTags: create.RequestTags,
				Context: map[string]string{"ec2:CreateAction": action[len("ec2:"):]},
			})
		}
	}
	profile := lo.FromPtr(version.Data.IamInstanceProfile)
	if role, ok := s.deps.ProfileRole(cmp.Or(lo.FromPtr(profile.Name), lo.FromPtr(profile.Arn))); ok {
		accesses = append(accesses, iam.PassRole(role))
	}
	return accesses, nil
}

func imageARN(id string) string {
	return "arn:aws:ec2:" + wire.Region + "::image/" + id
}
