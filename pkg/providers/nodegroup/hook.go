package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// HookTimeout is how long a hook holds an instance without a heartbeat. It is short so that little waits for a
// controller that is down. Heartbeats can stretch it a hundredfold, to 8h20m.
const HookTimeout = 5 * time.Minute

const (
	resultContinue = "CONTINUE"
	resultAbandon  = "ABANDON"
)

// Hook is one of our lifecycle hooks. No other is ever changed or completed.
type Hook struct{ name, transition, defaultResult string }

// LaunchHook holds new instances. Without the controller it abandons them, so that the old ones stay.
func LaunchHook() Hook {
	return Hook{apis.LaunchHookName, "autoscaling:EC2_INSTANCE_LAUNCHING", resultAbandon}
}

// TerminationHook holds instances that leave. Without the controller it lets them go on to other hooks.
func TerminationHook() Hook {
	return Hook{apis.TerminationHookName, "autoscaling:EC2_INSTANCE_TERMINATING", resultContinue}
}

// PutHook adds a hook to an Auto Scaling group, or restores its settings.
func (p *Provider) PutHook(ctx context.Context, g nodegroup.Group, hook Hook) error {
	_, err := p.autoscaling.PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: &g.AutoScalingGroup, LifecycleHookName: &hook.name, LifecycleTransition: &hook.transition,
		DefaultResult: &hook.defaultResult, HeartbeatTimeout: aws.Int32(int32(HookTimeout.Seconds())),
	})
	if err != nil {
		return fmt.Errorf("adding lifecycle hook %s, %w", hook.name, p.explain(err))
	}
	return nil
}

// HasHook reports whether a hook is on an Auto Scaling group.
func (p *Provider) HasHook(ctx context.Context, g nodegroup.Group, hook Hook) (bool, error) {
	out, err := p.autoscaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &g.AutoScalingGroup})
	if err != nil {
		return false, fmt.Errorf("describing lifecycle hooks, %w", p.explain(err))
	}
	return slices.ContainsFunc(out.LifecycleHooks, func(h astypes.LifecycleHook) bool { return aws.ToString(h.LifecycleHookName) == hook.name }), nil
}

// DeleteHook removes a hook if it is there. AWS abandons the launches that it holds, and releases the terminations.
func (p *Provider) DeleteHook(ctx context.Context, g nodegroup.Group, hook Hook) error {
	// Asking first also lets go of a group on which the hook could never be put, for want of permission.
	if has, err := p.HasHook(ctx, g, hook); err != nil || !has {
		return err
	}
	_, err := p.autoscaling.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &g.AutoScalingGroup, LifecycleHookName: &hook.name})
	if err != nil && !says(err, "No Lifecycle Hook found") {
		return fmt.Errorf("deleting lifecycle hook %s, %w", hook.name, p.explain(err))
	}
	return nil
}

// Continue lets an instance pass a hook.
func (p *Provider) Continue(ctx context.Context, g nodegroup.Group, hook Hook, instanceID string) error {
	return p.complete(ctx, g, hook, instanceID, resultContinue)
}

// Abandon has an instance that the launch hook holds terminated.
func (p *Provider) Abandon(ctx context.Context, g nodegroup.Group, instanceID string) error {
	return p.complete(ctx, g, LaunchHook(), instanceID, resultAbandon)
}

// Heartbeat makes a hook hold an instance for another HookTimeout.
func (p *Provider) Heartbeat(ctx context.Context, g nodegroup.Group, hook Hook, instanceID string) error {
	_, err := p.autoscaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &g.AutoScalingGroup, LifecycleHookName: &hook.name, InstanceId: &instanceID,
	})
	if err != nil && !notHeld(err) {
		return fmt.Errorf("extending the wait of instance %s, %w", instanceID, p.explain(err))
	}
	return nil
}

func (p *Provider) complete(ctx context.Context, g nodegroup.Group, hook Hook, instanceID, result string) error {
	_, err := p.autoscaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &g.AutoScalingGroup, LifecycleHookName: &hook.name, InstanceId: &instanceID, LifecycleActionResult: &result,
	})
	if err != nil && !notHeld(err) {
		return fmt.Errorf("ending the wait of instance %s, %w", instanceID, p.explain(err))
	}
	return nil
}

// notHeld is AWS's answer when an earlier attempt, a timeout or aws-node-termination-handler has ended the wait.
func notHeld(err error) bool {
	return says(err, "No active Lifecycle Action found")
}
