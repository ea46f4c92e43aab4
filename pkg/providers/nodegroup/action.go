package nodegroup

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// ScheduledActions returns everyone's scheduled actions on the group's Auto Scaling group.
func (p *Provider) ScheduledActions(ctx context.Context, g nodegroup.Group) ([]nodegroup.ScheduledAction, error) {
	var actions []nodegroup.ScheduledAction
	input := &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: &g.AutoScalingGroup, MaxRecords: aws.Int32(100)}
	for pages := autoscaling.NewDescribeScheduledActionsPaginator(p.autoscaling, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("describing the scheduled actions of %s, %w", g.NodeGroupReference, p.explain(err))
		}
		for _, action := range page.ScheduledUpdateGroupActions {
			actions = append(actions, nodegroup.ScheduledAction{
				Name:       aws.ToString(action.ScheduledActionName),
				Start:      aws.ToTime(action.StartTime).UTC(),
				Recurrence: aws.ToString(action.Recurrence),
				Size:       nodegroup.Size{Min: aws.ToInt32(action.MinSize), Max: aws.ToInt32(action.MaxSize), Desired: aws.ToInt32(action.DesiredCapacity)},
			})
		}
	}
	return actions, nil
}

// PutScheduledAction creates the action, or replaces the one of its name.
func (p *Provider) PutScheduledAction(ctx context.Context, g nodegroup.Group, action nodegroup.ScheduledAction) error {
	_, err := p.autoscaling.PutScheduledUpdateGroupAction(ctx, &autoscaling.PutScheduledUpdateGroupActionInput{
		AutoScalingGroupName: &g.AutoScalingGroup,
		ScheduledActionName:  &action.Name,
		StartTime:            &action.Start,
		Recurrence:           &action.Recurrence,
		MinSize:              &action.Size.Min,
		MaxSize:              &action.Size.Max,
		DesiredCapacity:      &action.Size.Desired,
	})
	if err != nil {
		return fmt.Errorf("putting a scheduled action on %s, %w", g.NodeGroupReference, p.explain(err))
	}
	return nil
}

// DeleteScheduledAction removes an action. One that is already gone is no error: the SDK repeats a request whose answer was lost.
func (p *Provider) DeleteScheduledAction(ctx context.Context, g nodegroup.Group, name string) error {
	_, err := p.autoscaling.DeleteScheduledAction(ctx, &autoscaling.DeleteScheduledActionInput{
		AutoScalingGroupName: &g.AutoScalingGroup, ScheduledActionName: &name,
	})
	if err != nil && !says(err, "name not found") {
		return fmt.Errorf("deleting a scheduled action of %s, %w", g.NodeGroupReference, p.explain(err))
	}
	return nil
}

// AbandoningLaunchHooks names the lifecycle hooks that terminate a new instance unless something answers for it.
func (p *Provider) AbandoningLaunchHooks(ctx context.Context, g nodegroup.Group) ([]string, error) {
	out, err := p.autoscaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &g.AutoScalingGroup})
	if err != nil {
		return nil, fmt.Errorf("describing the lifecycle hooks of %s, %w", g.NodeGroupReference, p.explain(err))
	}
	return lo.FilterMap(out.LifecycleHooks, func(hook astypes.LifecycleHook, _ int) (string, bool) {
		launching := aws.ToString(hook.LifecycleTransition) == "autoscaling:EC2_INSTANCE_LAUNCHING"
		return aws.ToString(hook.LifecycleHookName), launching && aws.ToString(hook.DefaultResult) != "CONTINUE"
	}), nil
}
