package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// StartReleaseUpdate moves a managed node group that has one of EKS's AMI types to a release, and returns the update's
// ID. Calls with the same time of decision start one update.
func (p *Provider) StartReleaseUpdate(ctx context.Context, g nodegroup.Group, releaseVersion string, decided time.Time) (string, error) {
	// Without the version, EKS may take the control plane's.
	return p.startUpdate(ctx, g, &eks.UpdateNodegroupVersionInput{Version: &g.Managed.KubernetesVersion, ReleaseVersion: &releaseVersion}, decided)
}

// StartTemplateUpdate is StartReleaseUpdate for a managed node group whose image is in its launch template.
func (p *Provider) StartTemplateUpdate(ctx context.Context, g nodegroup.Group, change nodegroup.VersionChange, decided time.Time) (string, error) {
	version, err := p.ensureVersion(ctx, g.Launch.Template, change)
	if err != nil {
		return "", err
	}
	template := &ekstypes.LaunchTemplateSpecification{Version: &version}
	template.Id, template.Name = idOrName(g.Launch.Template)
	return p.startUpdate(ctx, g, &eks.UpdateNodegroupVersionInput{LaunchTemplate: template}, decided)
}

func (p *Provider) startUpdate(ctx context.Context, g nodegroup.Group, input *eks.UpdateNodegroupVersionInput, decided time.Time) (string, error) {
	input.ClusterName, input.NodegroupName = &p.clusterName, &g.Name
	input.ClientRequestToken = p.token(g.Name, decided.UTC().Format(time.RFC3339))
	out, err := p.eks.UpdateNodegroupVersion(ctx, input)
	if err != nil {
		return "", fmt.Errorf("updating managed node group, %w", p.explain(err))
	}
	return aws.ToString(lo.FromPtr(out.Update).Id), nil
}

// Update returns an update of a managed node group, and whether EKS knows it.
func (p *Provider) Update(ctx context.Context, g nodegroup.Group, id string) (nodegroup.Roll, bool, error) {
	out, err := p.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &p.clusterName, NodegroupName: &g.Name, UpdateId: &id})
	if hasCode(err, "ResourceNotFoundException") {
		return nodegroup.Roll{}, false, nil
	}
	if err != nil {
		return nodegroup.Roll{}, false, fmt.Errorf("describing update %s, %w", id, p.explain(err))
	}
	update := lo.FromPtr(out.Update)
	return nodegroup.Roll{
		ID:        id,
		State:     updateState(update.Status),
		StartedAt: aws.ToTime(update.CreatedAt),
		Reason: strings.Join(lo.Map(update.Errors, func(e ekstypes.ErrorDetail, _ int) string {
			return strings.TrimSpace(fmt.Sprintf("%s: %s %s", e.ErrorCode, aws.ToString(e.ErrorMessage), strings.Join(e.ResourceIds, ", ")))
		}), "; "),
		NodesFailedToJoin: slices.ContainsFunc(update.Errors, func(e ekstypes.ErrorDetail) bool { return e.ErrorCode == ekstypes.ErrorCodeNodeCreationFailure }),
	}, true, nil
}

func updateState(status ekstypes.UpdateStatus) nodegroup.RollState {
	switch status {
	case ekstypes.UpdateStatusSuccessful:
		return nodegroup.RollSucceeded
	case ekstypes.UpdateStatusFailed:
		return nodegroup.RollFailed
	case ekstypes.UpdateStatusCancelled:
		return nodegroup.RollCancelled
	default:
		return nodegroup.RollRunning
	}
}
