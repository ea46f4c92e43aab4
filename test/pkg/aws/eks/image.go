package eks

import (
	"cmp"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// image is what a node group's instances are launched from.
type image struct {
	amiType                           types.AMITypes
	kubernetesVersion, releaseVersion string
	// source is the user's launch template, with its version as a number, and data what EKS copies into its own.
	source *types.LaunchTemplateSpecification
	data   ec2types.ResponseLaunchTemplateData
}

func (n *nodeGroup) adopt(i image) {
	n.AmiType, n.Version, n.ReleaseVersion, n.LaunchTemplate = i.amiType, &i.kubernetesVersion, &i.releaseVersion, i.source
}

// resolve takes a missing Kubernetes version for the cluster's. The API's comments also allow the node group's own,
// but this is the reading that can hurt.
func (n *nodeGroup) resolve(caller wire.Caller, template *types.LaunchTemplateSpecification, version, releaseVersion *string) (image, error) {
	s := n.service
	i := image{amiType: n.AmiType, kubernetesVersion: lo.FromPtrOr(version, s.cluster.Version)}
	if err := i.copyTemplate(caller, s.deps.EC2, template); err != nil {
		return i, err
	}
	if i.data.ImageId != nil {
		if version != nil || releaseVersion != nil {
			return i, invalid("You cannot specify the field version or releaseVersion when using custom AMIs.")
		}
		i.amiType, i.releaseVersion = types.AMITypesCustom, *i.data.ImageId
		return i, nil
	}
	if i.amiType == types.AMITypesCustom {
		return i, invalid("You must specify an image id within the launch template, since your nodegroup is configured to use a custom AMI.")
	}
	if minor(i.kubernetesVersion) > minor(s.cluster.Version) {
		return i, invalid("Nodegroup Kubernetes version %s should not be later than the cluster's, %s", i.kubernetesVersion, s.cluster.Version)
	}
	release, ok := s.deps.Release(i.amiType, i.kubernetesVersion, lo.FromPtr(releaseVersion))
	if !ok {
		return i, invalid("Requested release version %s is not valid for kubernetes version %s.", lo.FromPtr(releaseVersion), i.kubernetesVersion)
	}
	i.releaseVersion, i.data.ImageId = release.Version, &release.ImageID
	return i, nil
}

func (i *image) copyTemplate(caller wire.Caller, compute *ec2.Service, spec *types.LaunchTemplateSpecification) error {
	if spec == nil {
		return nil
	}
	reference := ec2.TemplateReference{ID: lo.FromPtr(spec.Id), Name: lo.FromPtr(spec.Name), Version: lo.FromPtr(spec.Version)}
	template, version, err := compute.Resolve(reference)
	accesses, accessErr := compute.LaunchAccess(reference)
	if err = cmp.Or(err, accessErr); err != nil {
		return invalid("%s", wire.AsError(err).Message)
	}
	if _, denied := caller.Denied(accesses...); denied {
		return wire.Errorf("InvalidRequestException", "You are not authorized to launch instances with this launch template.")
	}
	i.source = &types.LaunchTemplateSpecification{Id: &template.ID, Name: &template.Name, Version: new(strconv.FormatInt(version.Number, 10))}
	i.data = version.Data
	return nil
}

// resolveUpdate also refuses what a node group cannot change: its launch template, its kind, and going back.
func (n *nodeGroup) resolveUpdate(caller wire.Caller, in *sdk.UpdateNodegroupVersionInput) (image, error) {
	template := in.LaunchTemplate
	if template == nil && n.LaunchTemplate != nil {
		// AWS does not say whether a template that stays is checked again. This is the reading that can hurt.
		template = &types.LaunchTemplateSpecification{Id: n.LaunchTemplate.Id, Version: n.LaunchTemplate.Version}
	}
	i, err := n.resolve(caller, template, in.Version, in.ReleaseVersion)
	switch {
	case err != nil:
		return i, err
	case i.source != nil && *i.source.Id != lo.FromPtr(lo.FromPtr(n.LaunchTemplate).Id):
		return i, invalid("The launch template must be the one that the node group was created with.")
	case i.amiType != n.AmiType:
		return i, invalid("You cannot specify an image id within the launch template, since your nodegroup is configured to use an EKS optimized AMI.")
	case i.amiType == types.AMITypesCustom:
		i.kubernetesVersion = *n.Version
	case n.isDowngrade(i):
		return i, invalid("Requested Nodegroup release version %s is invalid. It is earlier than the current release version %s.", i.releaseVersion, *n.ReleaseVersion)
	}
	return i, nil
}

func (n *nodeGroup) isDowngrade(to image) bool {
	if to.kubernetesVersion != *n.Version {
		return minor(to.kubernetesVersion) < minor(*n.Version)
	}
	current, _ := n.service.deps.Release(n.AmiType, *n.Version, *n.ReleaseVersion)
	wanted, _ := n.service.deps.Release(n.AmiType, *n.Version, to.releaseVersion)
	return wanted.CreationTime.Before(current.CreationTime)
}

func minor(version string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(version, "1.")) // What is not a version has no release.
	return number
}
