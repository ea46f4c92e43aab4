package eks

import (
	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// applyWarmPool passes the node group's warm pool on to its Auto Scaling group. What an update leaves out is kept.
func (n *nodeGroup) applyWarmPool(change *types.WarmPoolConfig) error {
	if change == nil {
		return nil
	}
	config := wire.Overlay(lo.FromPtr(n.WarmPoolConfig), *change)
	if !lo.FromPtr(config.Enabled) || lo.FromPtr(config.ReuseOnScaleIn) || config.PoolState != types.WarmPoolStateRunning {
		return wire.NotSimulated("warm pools of node groups that are disabled, reuse instances or are not RUNNING")
	}
	err := n.service.deps.AutoScaling.PutWarmPool(&assdk.PutWarmPoolInput{
		AutoScalingGroupName: &n.group, PoolState: astypes.WarmPoolStateRunning,
		MinSize: config.MinSize, MaxGroupPreparedCapacity: config.MaxGroupPreparedCapacity,
	})
	if err == nil {
		n.WarmPoolConfig = &config
	}
	return err
}
