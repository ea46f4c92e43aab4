package autoscaling

import (
	"cmp"
	"math"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// PutWarmPool gives a group a warm pool, or replaces its configuration.
func (s *Service) PutWarmPool(in *sdk.PutWarmPoolInput) error {
	return wire.Invoke(onGroup(s, (*group).putWarmPool), in)
}

// putWarmPool takes only pools of running instances, because the simulated EC2 cannot stop one.
func (g *group) putWarmPool(_ wire.Caller, in *sdk.PutWarmPoolInput) (*sdk.PutWarmPoolOutput, error) {
	if in.PoolState != types.WarmPoolStateRunning {
		return nil, wire.NotSimulated("warm pools whose PoolState is not Running")
	}
	err := cmp.Or(
		wire.Refuse(in, "InstanceReusePolicy"),
		within("minSize", in.MinSize, 0, math.MaxInt32), within("maxGroupPreparedCapacity", in.MaxGroupPreparedCapacity, -1, math.MaxInt32),
	)
	if err != nil {
		return nil, err
	}
	pool := wire.Convert[types.WarmPoolConfiguration](in)
	// An omitted value is kept, and -1 removes it.
	pool.MaxGroupPreparedCapacity = cmp.Or(in.MaxGroupPreparedCapacity, lo.FromPtr(g.config.WarmPoolConfiguration).MaxGroupPreparedCapacity)
	if lo.FromPtr(pool.MaxGroupPreparedCapacity) < 0 {
		pool.MaxGroupPreparedCapacity = nil
	}
	g.config.WarmPoolConfiguration = &pool
	return &sdk.PutWarmPoolOutput{}, nil
}

// fillWarmPool keeps instances ready for the next scale-out. They keep their image however the group changes.
func (g *group) fillWarmPool() {
	pool := g.config.WarmPoolConfiguration
	if pool == nil {
		return
	}
	prepared := lo.FromPtrOr(pool.MaxGroupPreparedCapacity, -1)
	size := int(max(lo.Ternary(prepared < 0, *g.config.MaxSize, prepared)-g.desired(), lo.FromPtr(pool.MinSize)))
	for len(g.warm) > size {
		g.warm[0].remove()
	}
	for len(g.warm) < size && !g.suspended(processLaunch) {
		m := g.launch()
		if m == nil {
			return
		}
		m.enter(types.LifecycleStateWarmedRunning)
		g.warm = append(g.warm, m)
	}
}

func (g *group) describeWarmPool(caller wire.Caller, in *sdk.DescribeWarmPoolInput) (*sdk.DescribeWarmPoolOutput, error) {
	page, next, err := wire.Page(caller, paging(50), g.warm, in.MaxRecords, in.NextToken)
	return &sdk.DescribeWarmPoolOutput{
		WarmPoolConfiguration: g.config.WarmPoolConfiguration, NextToken: next,
		Instances: lo.Map(page, func(m *member, _ int) types.Instance { return m.describe() }),
	}, err
}
