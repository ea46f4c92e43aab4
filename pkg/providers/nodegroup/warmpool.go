package nodegroup

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// PutWarmPool configures a group's warm pool. It sends every setting, because some have defaults that would replace them.
func (p *Provider) PutWarmPool(ctx context.Context, g nodegroup.Group, pool v1alpha1.SavedWarmPool) error {
	var err error
	if pool.ManagedByEKS {
		_, err = p.eks.UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{
			ClusterName: &p.clusterName, NodegroupName: &g.Name,
			WarmPoolConfig: &ekstypes.WarmPoolConfig{
				MinSize: &pool.MinSize, MaxGroupPreparedCapacity: &pool.MaxGroupPreparedCapacity,
				Enabled: aws.Bool(true), PoolState: ekstypes.WarmPoolState(pool.PoolState), ReuseOnScaleIn: &pool.ReuseOnScaleIn,
			},
		})
	} else {
		_, err = p.autoscaling.PutWarmPool(ctx, &autoscaling.PutWarmPoolInput{
			AutoScalingGroupName: &g.AutoScalingGroup,
			MinSize:              &pool.MinSize, MaxGroupPreparedCapacity: &pool.MaxGroupPreparedCapacity,
			PoolState:           astypes.WarmPoolState(pool.PoolState),
			InstanceReusePolicy: lo.Ternary(pool.ReuseOnScaleIn, &astypes.InstanceReusePolicy{ReuseOnScaleIn: aws.Bool(true)}, nil),
		})
	}
	if err != nil {
		return fmt.Errorf("resizing the warm pool of %s, %w", g.NodeGroupReference, p.explain(err))
	}
	return nil
}

func newWarmPool(in *astypes.WarmPoolConfiguration) *v1alpha1.SavedWarmPool {
	if in == nil || in.Status == astypes.WarmPoolStatusPendingDelete {
		return nil
	}
	return &v1alpha1.SavedWarmPool{
		MinSize: aws.ToInt32(in.MinSize), MaxGroupPreparedCapacity: lo.FromPtrOr(in.MaxGroupPreparedCapacity, -1),
		PoolState: string(in.PoolState), ReuseOnScaleIn: aws.ToBool(lo.FromPtr(in.InstanceReusePolicy).ReuseOnScaleIn),
	}
}

func newManagedWarmPool(in *ekstypes.WarmPoolConfig) *v1alpha1.SavedWarmPool {
	if in == nil || !aws.ToBool(in.Enabled) {
		return nil
	}
	return &v1alpha1.SavedWarmPool{
		MinSize: aws.ToInt32(in.MinSize), MaxGroupPreparedCapacity: lo.FromPtrOr(in.MaxGroupPreparedCapacity, -1),
		PoolState: string(in.PoolState), ReuseOnScaleIn: aws.ToBool(in.ReuseOnScaleIn), ManagedByEKS: true,
	}
}
