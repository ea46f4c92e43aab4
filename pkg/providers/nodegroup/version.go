package nodegroup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const maxDeletedVersions = 200

// SetImage makes an Auto Scaling group launch another image, in the way that its reference to the template calls for.
// It replaces no instance.
func (p *Provider) SetImage(ctx context.Context, g nodegroup.Group, change nodegroup.VersionChange) error {
	version, err := p.ensureVersion(ctx, g.Launch.Template, change)
	if err != nil {
		return err
	}
	switch g.Launch.Template.Version {
	case nodegroup.VersionLatest:
		return nil
	case nodegroup.VersionDefault:
		input := &ec2.ModifyLaunchTemplateInput{DefaultVersion: &version}
		input.LaunchTemplateId, input.LaunchTemplateName = idOrName(g.Launch.Template)
		if _, err := p.ec2.ModifyLaunchTemplate(ctx, input); err != nil {
			return fmt.Errorf("making version %s the launch template's default, %w", version, p.explain(err))
		}
		return nil
	default:
		return p.pointAt(ctx, g, version)
	}
}

// DeleteVersions deletes versions of a launch template. Those that are already gone do not count as failures.
func (p *Provider) DeleteVersions(ctx context.Context, template nodegroup.TemplateReference, numbers []int64) error {
	for chunk := range slices.Chunk(numbers, maxDeletedVersions) {
		input := &ec2.DeleteLaunchTemplateVersionsInput{Versions: lo.Map(chunk, func(n int64, _ int) string { return strconv.FormatInt(n, 10) })}
		input.LaunchTemplateId, input.LaunchTemplateName = idOrName(template)
		out, err := p.ec2.DeleteLaunchTemplateVersions(ctx, input)
		if err != nil {
			return fmt.Errorf("deleting launch template versions, %w", p.explain(err))
		}
		for _, failed := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
			if cause := lo.FromPtr(failed.ResponseError); cause.Code != ec2types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
				return fmt.Errorf("deleting launch template version %d, %s", aws.ToInt64(failed.VersionNumber), aws.ToString(cause.Message))
			}
		}
	}
	return nil
}

// ensureVersion returns the number of the version that a change leads to.
func (p *Provider) ensureVersion(ctx context.Context, template nodegroup.TemplateReference, change nodegroup.VersionChange) (string, error) {
	if change.Existing != 0 {
		return strconv.FormatInt(change.Existing, 10), nil
	}
	template.Version = strconv.FormatInt(change.Source.Number, 10)
	mappings, err := p.mappingsToResend(ctx, template, change.Source)
	if err != nil {
		return "", err
	}
	input := &ec2.CreateLaunchTemplateVersionInput{
		SourceVersion:      &template.Version,
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: &change.ImageID, BlockDeviceMappings: mappings},
		VersionDescription: aws.String(p.description(change.ImageID, change.Source.Digest)),
		ClientToken:        p.token(template.ID, template.Name, template.Version, change.ImageID, strconv.FormatInt(change.Newest, 10)),
	}
	input.LaunchTemplateId, input.LaunchTemplateName = idOrName(template)
	out, err := p.ec2.CreateLaunchTemplateVersion(ctx, input)
	if err != nil {
		return "", fmt.Errorf("creating launch template version, %w", p.explain(err))
	}
	return strconv.FormatInt(aws.ToInt64(lo.FromPtr(out.LaunchTemplateVersion).VersionNumber), 10), nil
}

// mappingsToResend returns the source's block devices if any has a snapshot, which EC2 would otherwise drop.
func (p *Provider) mappingsToResend(ctx context.Context, ref nodegroup.TemplateReference, source nodegroup.TemplateVersion) ([]ec2types.LaunchTemplateBlockDeviceMappingRequest, error) {
	if !slices.ContainsFunc(source.Volumes, func(v nodegroup.Volume) bool { return v.SnapshotID != "" }) {
		return nil, nil
	}
	described, err := p.describeVersions(ctx, ref)
	if err != nil {
		return nil, err
	}
	if len(described) == 0 {
		return nil, fmt.Errorf("version %s of the launch template is gone", ref.Version)
	}
	// The SDK has one type for reading and another for writing. JSON carries over every field, future ones too.
	var mappings []ec2types.LaunchTemplateBlockDeviceMappingRequest
	encoded, err := json.Marshal(lo.FromPtr(described[0].LaunchTemplateData).BlockDeviceMappings)
	if err == nil {
		err = json.Unmarshal(encoded, &mappings)
	}
	if err != nil {
		return nil, fmt.Errorf("copying block device mappings, %w", err)
	}
	return mappings, nil
}

// token is the same for every attempt at one request, also after a restart. EKS takes 33 to 126 characters.
func (p *Provider) token(parts ...string) *string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", p.clusterName, parts))
	return aws.String(fmt.Sprintf("%x", sum[:20]))
}
