package aws

import (
	"cmp"
	"fmt"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/eks"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
)

// NodeGroupOptions describes a managed node group. Only the name is required.
type NodeGroupOptions struct {
	Name string
	Size int32
	// MinSize defaults to the size, and MaxSize to twice that.
	MinSize      *int32
	MaxSize      int32
	Tags, Labels map[string]string
	Taints       []corev1.Taint
	// InstanceType defaults to m5.large.
	InstanceType string
	// AMIType defaults to AL2023 on x86_64, and ReleaseVersion to the recommended one.
	AMIType        ekstypes.AMITypes
	ReleaseVersion string
	// ImageID, or the type CUSTOM, gives the node group a launch template with its own image, by default AL2023.
	ImageID string
	// UntaggedTemplate gives it a launch template with no tags, whatever its type, as eksctl and terraform-aws-eks do.
	UntaggedTemplate bool
	// Change has the last word.
	Change func(*ekssdk.CreateNodegroupInput)
}

// CreateNodeGroup adds a managed node group across all zones, and returns it once it has launched what it can.
func (c *Cloud) CreateNodeGroup(options NodeGroupOptions) (eks.NodeGroup, error) {
	in := &ekssdk.CreateNodegroupInput{
		ClusterName: &c.options.ClusterName, NodegroupName: &options.Name, NodeRole: new(iam.RoleARN(GroupRole)), Subnets: c.subnetIDs(),
		AmiType: options.AMIType, ReleaseVersion: lo.EmptyableToPtr(options.ReleaseVersion), InstanceTypes: []string{cmp.Or(options.InstanceType, defaultInstanceType)},
		Tags: options.Tags, Labels: options.Labels,
		Taints: lo.Map(options.Taints, func(t corev1.Taint, _ int) ekstypes.Taint {
			return ekstypes.Taint{Key: &t.Key, Value: lo.EmptyableToPtr(t.Value), Effect: lo.Invert(taintEffects)[t.Effect]}
		}),
		ScalingConfig: &ekstypes.NodegroupScalingConfig{
			DesiredSize: &options.Size, MinSize: cmp.Or(options.MinSize, &options.Size), MaxSize: new(cmp.Or(options.MaxSize, 2*options.Size, 1)),
		},
	}
	if custom := options.AMIType == ekstypes.AMITypesCustom || options.ImageID != ""; custom || options.UntaggedTemplate {
		template, err := c.createTemplate(GroupOptions{
			Name: options.Name, ImageID: options.ImageID, InstanceType: options.InstanceType, UntaggedTemplate: options.UntaggedTemplate,
			Tags: lo.Assign(map[string]string{"kubernetes.io/cluster/" + c.options.ClusterName: "owned"}, options.Tags),
			// EKS takes the role and the instance types from the node group, not from its launch template.
			Data: func(data *ec2types.ResponseLaunchTemplateData) {
				data.IamInstanceProfile, data.InstanceType = nil, ""
				if !custom {
					data.ImageId = nil
				}
			},
		})
		if err != nil {
			return eks.NodeGroup{}, err
		}
		in.LaunchTemplate = &ekstypes.LaunchTemplateSpecification{Id: &template.ID, Version: new("1")}
	}
	if options.Change != nil {
		options.Change(in)
	}
	if err := c.EKS.Create(in); err != nil {
		return eks.NodeGroup{}, fmt.Errorf("creating node group %q, %w", options.Name, err)
	}
	c.Settle()
	nodeGroup, _ := c.EKS.NodeGroup(*in.NodegroupName)
	return nodeGroup, nil
}

// build is a family's variant.
type build struct {
	family  Family
	variant Variant
}

var amiTypes = map[ekstypes.AMITypes]build{
	ekstypes.AMITypesAl2023X8664Standard:     {AL2023, Standard},
	ekstypes.AMITypesAl2023Arm64Standard:     {AL2023, StandardARM},
	ekstypes.AMITypesAl2023X8664Nvidia:       {AL2023, NVIDIA},
	ekstypes.AMITypesAl2023Arm64Nvidia:       {AL2023, NVIDIAARM},
	ekstypes.AMITypesAl2023X8664Neuron:       {AL2023, Neuron},
	ekstypes.AMITypesAl2X8664:                {AL2, Standard},
	ekstypes.AMITypesAl2Arm64:                {AL2, StandardARM},
	ekstypes.AMITypesAl2X8664Gpu:             {AL2, NVIDIA},
	ekstypes.AMITypesBottlerocketX8664:       {Bottlerocket, Standard},
	ekstypes.AMITypesBottlerocketArm64:       {Bottlerocket, StandardARM},
	ekstypes.AMITypesBottlerocketX8664Nvidia: {Bottlerocket, NVIDIA},
	ekstypes.AMITypesBottlerocketArm64Nvidia: {Bottlerocket, NVIDIAARM},
	ekstypes.AMITypesWindowsCore2019X8664:    {Windows2019, Standard},
	ekstypes.AMITypesWindowsCore2022X8664:    {Windows2022, Standard},
	ekstypes.AMITypesWindowsCore2025X8664:    {Windows2025, Standard},
}

func (c *Cloud) managedRelease(amiType ekstypes.AMITypes, kubernetesVersion, releaseVersion string) (eks.Release, bool) {
	c.releases.mu.Lock()
	defer c.releases.mu.Unlock()
	key := stream{amiTypes[amiType].family, kubernetesVersion}
	release := c.releases.recommended[key]
	if releaseVersion != "" {
		release, _ = lo.Find(c.releases.published[key], func(r Release) bool { return r.ReleaseVersion == releaseVersion })
	}
	image, ok := release.Images[amiTypes[amiType].variant]
	return eks.Release{Version: release.ReleaseVersion, ImageID: image.ID, CreationTime: release.CreationTime}, ok
}
