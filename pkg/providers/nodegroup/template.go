package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/mitchellh/hashstructure/v2"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// Up to this many templates on $Latest or $Default are read one by one. For more, one list of the account's is cheaper.
const maxSingleReads = 2

// Templates returns the version that each reference stands for now, or why it could not be read.
func (p *Provider) Templates(ctx context.Context, refs []nodegroup.TemplateReference) (map[nodegroup.TemplateReference]nodegroup.TemplateVersion, map[nodegroup.TemplateReference]error) {
	versions, unknown := p.versions.split(lo.Uniq(refs))
	failures := map[nodegroup.TemplateReference]error{}
	for version, refs := range lo.GroupBy(unknown, func(ref nodegroup.TemplateReference) string { return ref.Version }) {
		read := p.describeVersions
		if refs[0].Floating() && len(refs) > maxSingleReads {
			all, err := p.describeVersions(ctx, nodegroup.TemplateReference{Version: version})
			read = func(context.Context, nodegroup.TemplateReference) ([]ec2types.LaunchTemplateVersion, error) {
				return all, err
			}
		}
		for _, ref := range refs {
			described, err := read(ctx, ref)
			found, ok := lo.Find(described, func(v ec2types.LaunchTemplateVersion) bool {
				return ref.SameTemplate(nodegroup.TemplateReference{ID: aws.ToString(v.LaunchTemplateId), Name: aws.ToString(v.LaunchTemplateName)})
			})
			if !ok {
				failures[ref] = cmp.Or(err, fmt.Errorf("launch template %s has no version %s", cmp.Or(ref.Name, ref.ID), ref.Version))
				continue
			}
			versions[ref] = p.newVersion(found)
			// A name can come to mean another template.
			if !ref.Floating() && ref.ID != "" {
				p.versions.put(ref, versions[ref])
			}
		}
	}
	return versions, failures
}

// Versions returns every version of a launch template, newest first.
func (p *Provider) Versions(ctx context.Context, template nodegroup.TemplateReference) ([]nodegroup.TemplateVersion, error) {
	template.Version = ""
	described, err := p.describeVersions(ctx, template)
	versions := lo.Map(described, func(v ec2types.LaunchTemplateVersion, _ int) nodegroup.TemplateVersion { return p.newVersion(v) })
	slices.SortFunc(versions, func(a, b nodegroup.TemplateVersion) int { return cmp.Compare(b.Number, a.Number) })
	return versions, err
}

// describeVersions takes a reference without a version to mean all versions, and without a template all templates.
func (p *Provider) describeVersions(ctx context.Context, ref nodegroup.TemplateReference) ([]ec2types.LaunchTemplateVersion, error) {
	input := &ec2.DescribeLaunchTemplateVersionsInput{}
	input.LaunchTemplateId, input.LaunchTemplateName = idOrName(ref)
	if ref.Version != "" {
		input.Versions = []string{ref.Version}
	}
	if ref.Version == "" || ref.ID+ref.Name == "" {
		input.MaxResults = aws.Int32(200)
	}
	var versions []ec2types.LaunchTemplateVersion
	for pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(p.ec2, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describing launch template versions, %w", p.explain(err))
		}
		versions = append(versions, page.LaunchTemplateVersions...)
	}
	return versions, nil
}

func (p *Provider) newVersion(in ec2types.LaunchTemplateVersion) nodegroup.TemplateVersion {
	data := lo.FromPtr(in.LaunchTemplateData)
	version := nodegroup.TemplateVersion{
		Number:       aws.ToInt64(in.VersionNumber),
		ImageID:      aws.ToString(data.ImageId),
		InstanceType: string(data.InstanceType),
		Default:      aws.ToBool(in.DefaultVersion),
		Volumes: lo.FilterMap(data.BlockDeviceMappings, func(m ec2types.LaunchTemplateBlockDeviceMapping, _ int) (nodegroup.Volume, bool) {
			ebs := lo.FromPtr(m.Ebs)
			return nodegroup.Volume{Device: aws.ToString(m.DeviceName), SizeGiB: aws.ToInt32(ebs.VolumeSize), SnapshotID: aws.ToString(ebs.SnapshotId)}, m.Ebs != nil
		}),
	}
	data.ImageId = nil
	// Unset fields are left out, so that a newer SDK gives the same digest. Only a func or a channel could fail.
	version.Digest, _ = hashstructure.Hash(data, hashstructure.FormatV2, &hashstructure.HashOptions{IgnoreZeroValue: true})
	version.Ours = aws.ToString(in.VersionDescription) == p.description(version.ImageID, version.Digest)
	return version
}

// description marks a version as ours, since versions cannot be tagged. It holds the digest because Terraform copies
// the description of the latest version into its own, which are not ours to delete.
func (p *Provider) description(imageID string, digest uint64) string {
	return fmt.Sprintf("karpenter-lifecycle of cluster %s set %s (%016x)", p.clusterName, imageID, digest)
}

// idOrName returns one of the two. AWS describes both, and refuses to be sent both.
func idOrName(ref nodegroup.TemplateReference) (id, name *string) {
	if ref.ID != "" {
		return &ref.ID, nil
	}
	return nil, lo.EmptyableToPtr(ref.Name)
}
