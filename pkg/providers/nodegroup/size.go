package nodegroup

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// Resize sets a group's bounds and desired capacity. EKS applies them to a managed node group a little later.
func (p *Provider) Resize(ctx context.Context, g nodegroup.Group, size nodegroup.Size) error {
	var err error
	if g.Managed != nil {
		_, err = p.eks.UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{
			ClusterName:   &p.clusterName,
			NodegroupName: &g.Name,
			ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: &size.Min, MaxSize: &size.Max, DesiredSize: &size.Desired},
		})
	} else {
		_, err = p.autoscaling.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: &g.AutoScalingGroup, MinSize: &size.Min, MaxSize: &size.Max, DesiredCapacity: &size.Desired,
		})
	}
	if err != nil {
		return fmt.Errorf("resizing %s, %w", g.NodeGroupReference, p.explain(err))
	}
	return nil
}

// RemoveInstance terminates one instance and lowers the desired capacity with it. EKS has no call that names an
// instance, so for a managed node group this goes to its Auto Scaling group, as the Cluster Autoscaler's does.
func (p *Provider) RemoveInstance(ctx context.Context, id string) error {
	_, err := p.autoscaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &id, ShouldDecrementDesiredCapacity: aws.Bool(true),
	}, func(o *autoscaling.Options) { o.Retryer = aws.NopRetryer{} }) // It has no idempotency token, so look again before repeating it.
	if err != nil {
		return fmt.Errorf("terminating instance %s, %w", id, p.explain(err))
	}
	return nil
}
