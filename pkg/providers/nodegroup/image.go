package nodegroup

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// IDs go in a filter, which skips the ones that EC2 does not know. As a list they would fail the whole call.
// EC2 takes 200 values over all of a call's filters, and one is kept for a filter on state.
const maxFilterValues = 199

// Images returns those of the images that can be launched, by ID. It remembers them until ForgetImage.
func (p *Provider) Images(ctx context.Context, ids []string) (map[string]nodegroup.Image, error) {
	images, unknown := p.images.split(lo.Uniq(lo.Compact(ids)))
	for chunk := range slices.Chunk(unknown, maxFilterValues) {
		input := &ec2.DescribeImagesInput{
			Filters:           []ec2types.Filter{{Name: aws.String("image-id"), Values: chunk}, {Name: aws.String("state"), Values: []string{"available"}}},
			IncludeDeprecated: aws.Bool(true),
			MaxResults:        aws.Int32(1000),
		}
		for pages := ec2.NewDescribeImagesPaginator(p.ec2, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return images, fmt.Errorf("describing images, %w", p.explain(err))
			}
			for _, described := range page.Images {
				image := newImage(described)
				images[image.ID] = image
				p.images.put(image.ID, image)
			}
		}
	}
	return images, nil
}

// ForgetImage makes Images ask again, since an image can be deregistered or disabled at any time.
func (p *Provider) ForgetImage(id string) { p.images.forget(id) }

// Machines returns the instances by ID. One that was launched a moment ago may be missing.
func (p *Provider) Machines(ctx context.Context, ids []string) (map[string]nodegroup.Machine, error) {
	machines, unknown := p.machines.split(ids)
	for chunk := range slices.Chunk(unknown, maxFilterValues) {
		input := &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: aws.String("instance-id"), Values: chunk}}, MaxResults: aws.Int32(1000)}
		for pages := ec2.NewDescribeInstancesPaginator(p.ec2, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return machines, fmt.Errorf("describing instances, %w", p.explain(err))
			}
			for _, instance := range lo.FlatMap(page.Reservations, func(r ec2types.Reservation, _ int) []ec2types.Instance { return r.Instances }) {
				id := aws.ToString(instance.InstanceId)
				machines[id] = nodegroup.Machine{ImageID: aws.ToString(instance.ImageId), LaunchedAt: aws.ToTime(instance.LaunchTime)}
				p.machines.put(id, machines[id])
			}
		}
	}
	return machines, nil
}

// ReleaseVersion returns the name by which a managed node group asks for a release, or nothing if AWS lists none.
func (p *Provider) ReleaseVersion(ctx context.Context, release nodegroup.Release) (string, error) {
	if release.Parameter == "" {
		return release.Version, nil
	}
	if version, ok := p.releases.get(release.Parameter); ok {
		return version, nil
	}
	out, err := p.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &release.Parameter})
	if hasCode(err, "ParameterNotFound") {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the release version, %w", p.explain(err))
	}
	version := aws.ToString(lo.FromPtr(out.Parameter).Value)
	p.releases.put(release.Parameter, version)
	return version, nil
}

func newImage(in ec2types.Image) nodegroup.Image {
	return nodegroup.Image{
		ID:           aws.ToString(in.ImageId),
		Name:         aws.ToString(in.Name),
		Description:  aws.ToString(in.Description),
		Architecture: string(in.Architecture),
		RootDevice:   aws.ToString(in.RootDeviceName),
		Windows:      in.Platform != "", // Windows is the only platform that EC2 names here.
		Amazon:       aws.ToString(in.ImageOwnerAlias) == "amazon",
		Volumes: lo.FilterMap(in.BlockDeviceMappings, func(m ec2types.BlockDeviceMapping, _ int) (nodegroup.Volume, bool) {
			return nodegroup.Volume{Device: aws.ToString(m.DeviceName), SizeGiB: aws.ToInt32(lo.FromPtr(m.Ebs).VolumeSize)}, m.Ebs != nil
		}),
	}
}
