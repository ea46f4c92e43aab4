package nodegroup

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// refreshWarmupSeconds can be short because the launch hook has already waited for the Node. A refresh has no owner
// field, so this unusual value also serves to recognise one whose ID a crash lost.
const refreshWarmupSeconds = 1

// Refreshes returns an Auto Scaling group's latest instance refreshes, newest first.
func (p *Provider) Refreshes(ctx context.Context, g nodegroup.Group) ([]nodegroup.Roll, error) {
	const enough = 10
	var rolls []nodegroup.Roll
	input := &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.AutoScalingGroup, MaxRecords: aws.Int32(enough)}
	for pages := autoscaling.NewDescribeInstanceRefreshesPaginator(p.autoscaling, input); pages.HasMorePages() && len(rolls) < enough; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describing instance refreshes, %w", p.explain(err))
		}
		rolls = append(rolls, lo.Map(page.InstanceRefreshes, func(r astypes.InstanceRefresh, _ int) nodegroup.Roll { return newRefresh(r) })...)
	}
	return rolls, nil
}

// StartRefresh starts an instance refresh that launches first, and returns its ID. It sends no desired configuration:
// the group already has the right one, and one sent here would be lost if the refresh were cancelled.
func (p *Provider) StartRefresh(ctx context.Context, g nodegroup.Group, refresh nodegroup.Refresh) (string, error) {
	out, err := p.autoscaling.StartInstanceRefresh(ctx, &autoscaling.StartInstanceRefreshInput{
		AutoScalingGroupName: &g.AutoScalingGroup,
		Strategy:             astypes.RefreshStrategyRolling,
		Preferences: &astypes.RefreshPreferences{
			MinHealthyPercentage:      aws.Int32(100),
			MaxHealthyPercentage:      &refresh.MaxHealthyPercentage,
			SkipMatching:              &refresh.SkipMatching,
			InstanceWarmup:            aws.Int32(refreshWarmupSeconds),
			ScaleInProtectedInstances: astypes.ScaleInProtectedInstancesIgnore,
			StandbyInstances:          astypes.StandbyInstancesIgnore,
		},
	})
	if err != nil {
		return "", fmt.Errorf("starting instance refresh, %w", p.explain(err))
	}
	return aws.ToString(out.InstanceRefreshId), nil
}

// CancelRefresh cancels the refresh with this ID if it is still running. AWS cancels whichever refresh is active, so
// the ID is checked at the last moment.
func (p *Provider) CancelRefresh(ctx context.Context, g nodegroup.Group, id string) error {
	refreshes, err := p.Refreshes(ctx, g)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(refreshes, func(r nodegroup.Roll) bool { return r.ID == id && r.State == nodegroup.RollRunning }) {
		return nil
	}
	_, err = p.autoscaling.CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &g.AutoScalingGroup})
	if err != nil && !hasCode(err, "ActiveInstanceRefreshNotFound") {
		return fmt.Errorf("cancelling instance refresh, %w", p.explain(err))
	}
	return nil
}

func newRefresh(in astypes.InstanceRefresh) nodegroup.Roll {
	roll := nodegroup.Roll{
		ID:        aws.ToString(in.InstanceRefreshId),
		State:     refreshState(in.Status),
		StartedAt: aws.ToTime(in.StartTime),
		Reason:    aws.ToString(in.StatusReason),
	}
	prefs := lo.FromPtr(in.Preferences)
	if in.DesiredConfiguration == nil && aws.ToInt32(prefs.MinHealthyPercentage) == 100 && aws.ToInt32(prefs.InstanceWarmup) == refreshWarmupSeconds &&
		prefs.ScaleInProtectedInstances == astypes.ScaleInProtectedInstancesIgnore && prefs.StandbyInstances == astypes.StandbyInstancesIgnore {
		roll.Refresh = &nodegroup.Refresh{MaxHealthyPercentage: aws.ToInt32(prefs.MaxHealthyPercentage), SkipMatching: aws.ToBool(prefs.SkipMatching)}
	}
	return roll
}

func refreshState(status astypes.InstanceRefreshStatus) nodegroup.RollState {
	switch status {
	case astypes.InstanceRefreshStatusSuccessful:
		return nodegroup.RollSucceeded
	case astypes.InstanceRefreshStatusCancelled:
		return nodegroup.RollCancelled
	case astypes.InstanceRefreshStatusFailed, astypes.InstanceRefreshStatusRollbackFailed, astypes.InstanceRefreshStatusRollbackSuccessful:
		return nodegroup.RollFailed
	case astypes.InstanceRefreshStatusCancelling, astypes.InstanceRefreshStatusRollbackInProgress:
		return nodegroup.RollStopping
	default: // A status that AWS adds later is taken to be active.
		return nodegroup.RollRunning
	}
}
