package aws

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// GroupRole is the role of the instances of groups. Stock Karpenter's policy cannot pass it.
const GroupRole = "NodeGroupRole"

const defaultInstanceType = "m5.large"

// GroupOptions describes a self-managed Auto Scaling group. Only the name is required.
type GroupOptions struct {
	Name string
	Size int32
	// MinSize defaults to the size, and MaxSize to twice that.
	MinSize *int32
	MaxSize int32
	// Tags go on the group, its instances and its new launch template, beside the cluster's tag unless it is Foreign.
	Tags    map[string]string
	Foreign bool
	// ImageID defaults to the recommended AL2023 for the instance type, and InstanceType to m5.large.
	ImageID, InstanceType string
	// Labels and Taints are written into the user data.
	Labels map[string]string
	Taints []corev1.Taint
	// Template names a launch template to share. Without an id or a name one is made. The version defaults to 1.
	Template ec2.TemplateReference
	// UntaggedTemplate leaves the tags off a new launch template, as eksctl and terraform-aws-eks do.
	UntaggedTemplate bool
	// Role is that of the instances. It defaults to GroupRole.
	Role string
	// Data changes a new launch template.
	Data func(*ec2types.ResponseLaunchTemplateData)
	// Overrides give the group a mixed instances policy.
	Overrides []astypes.LaunchTemplateOverrides
	// Change has the last word.
	Change func(*assdk.CreateAutoScalingGroupInput)
}

// CreateGroup adds a group across all zones, and returns it once it has launched what it can.
func (c *Cloud) CreateGroup(options GroupOptions) (autoscaling.Group, error) {
	if !options.Foreign {
		options.Tags = lo.Assign(map[string]string{"kubernetes.io/cluster/" + c.options.ClusterName: "owned"}, options.Tags)
	}
	if _, exists := c.AutoScaling.Overview(options.Name); exists {
		return autoscaling.Group{}, fmt.Errorf("there already is a group %q", options.Name)
	}
	if options.Template.ID == "" && options.Template.Name == "" {
		template, err := c.createTemplate(options)
		if err != nil {
			return autoscaling.Group{}, err
		}
		options.Template.ID = template.ID
	}
	in := &assdk.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &options.Name, VPCZoneIdentifier: new(strings.Join(c.subnetIDs(), ",")), Tags: autoscaling.PropagatedTags(options.Tags),
		DesiredCapacity: &options.Size, MinSize: cmp.Or(options.MinSize, &options.Size), MaxSize: new(cmp.Or(options.MaxSize, 2*options.Size, 1)),
		LaunchTemplate: &astypes.LaunchTemplateSpecification{
			LaunchTemplateId: lo.EmptyableToPtr(options.Template.ID), LaunchTemplateName: lo.EmptyableToPtr(options.Template.Name),
			Version: new(cmp.Or(options.Template.Version, "1")),
		},
	}
	if len(options.Overrides) > 0 {
		in.MixedInstancesPolicy = &astypes.MixedInstancesPolicy{LaunchTemplate: &astypes.LaunchTemplate{LaunchTemplateSpecification: in.LaunchTemplate, Overrides: options.Overrides}}
		in.LaunchTemplate = nil
	}
	if options.Change != nil {
		options.Change(in)
	}
	if err := c.AutoScaling.Create(in); err != nil {
		return autoscaling.Group{}, fmt.Errorf("creating group %q, %w", options.Name, err)
	}
	c.Settle()
	group, _ := c.AutoScaling.Group(*in.AutoScalingGroupName)
	return group, nil
}

func (c *Cloud) createTemplate(options GroupOptions) (ec2.LaunchTemplate, error) {
	typeName := cmp.Or(options.InstanceType, defaultInstanceType)
	instanceType, ok := ec2.FindInstanceType(typeName)
	if !ok {
		return ec2.LaunchTemplate{}, fmt.Errorf("the simulated EC2 has no instance type %q", typeName)
	}
	imageID := cmp.Or(options.ImageID, c.Recommended(AL2023).Images[Variant{instanceType.Architecture, Standard.Accelerator}].ID)
	image, _ := c.EC2.Image(imageID)
	role := cmp.Or(options.Role, GroupRole)
	c.IAM.PutInstanceProfile(role, role)
	data := ec2types.ResponseLaunchTemplateData{
		ImageId: &imageID, InstanceType: ec2types.InstanceType(typeName), SecurityGroupIds: []string{c.EC2.SecurityGroups()[0].ID},
		IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecification{Name: &role},
		UserData:           new(base64.StdEncoding.EncodeToString([]byte(userData(image, options.Labels, options.Taints)))),
	}
	if options.Data != nil {
		options.Data(&data)
	}
	// Like Terraform's name_prefix, the suffix lets a deleted group's name be used again.
	template, err := c.EC2.CreateLaunchTemplate(options.Name+wire.NewID("")[:9], lo.Ternary(options.UntaggedTemplate, nil, options.Tags), data)
	if err != nil {
		return template, fmt.Errorf("creating a launch template for %q, %w", options.Name, err)
	}
	return template, nil
}

func (c *Cloud) subnetIDs() []string {
	return lo.Map(c.EC2.Subnets(), func(subnet ec2.Subnet, _ int) string { return subnet.ID })
}

// userData asks for labels and taints in the image's own format.
func userData(image ec2.Image, labels map[string]string, taints []corev1.Taint) string {
	keys := slices.Sorted(maps.Keys(labels))
	if strings.HasPrefix(image.Name, "bottlerocket") {
		lines := []string{"[settings.kubernetes.node-labels]"}
		for _, key := range keys {
			lines = append(lines, fmt.Sprintf("%q = %q", key, labels[key]))
		}
		lines = append(lines, "[settings.kubernetes.node-taints]")
		for _, taint := range taints {
			lines = append(lines, fmt.Sprintf("%q = [%q]", taint.Key, taint.Value+":"+string(taint.Effect)))
		}
		return strings.Join(lines, "\n") + "\n"
	}
	flags := []string{}
	if len(labels) > 0 {
		flags = append(flags, "--node-labels="+strings.Join(lo.Map(keys, func(key string, _ int) string { return key + "=" + labels[key] }), ","))
	}
	if len(taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(lo.Map(taints, func(t corev1.Taint, _ int) string { return t.ToString() }), ","))
	}
	return fmt.Sprintf("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: %s\n", lo.Must(json.Marshal(flags)))
}
