package turndown

import (
	"cmp"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// emptyWarmPools comes before the groups shrink: AWS launches an instance into a warm pool for each that its group loses.
func (p *planner) emptyWarmPools() (pending *wait) {
	for _, g := range p.savedGroups() {
		if g.WarmPoolConfig == nil || holdsNothing(g.WarmPoolConfig) {
			continue
		}
		record := recordOf(&p.Status, g.NodeGroupReference)
		record.WarmPool = cmp.Or(record.WarmPool, new(*g.WarmPoolConfig))
		// A CRD that is older than the controller drops the field, so it has to be read back first.
		if stored := recordOf(&p.Schedule.Status, g.NodeGroupReference); stored == nil || stored.WarmPool == nil {
			pending = report.Waiting(ReasonPreparing, "Saving the settings of the warm pool of %s; if this lasts, upgrade the karpenter-lifecycle chart", g.NodeGroupReference)
			continue
		}
		p.resizeWarmPool(g, v1alpha1.SavedWarmPool{})
		pending = cmp.Or(pending, report.Waiting(ReasonShrinking, "Emptying the warm pool of %s", g.NodeGroupReference))
	}
	return pending
}

// restoreWarmPool reports whether the pool needs nothing more. It is for a group that has its size back, or the pool would
// launch for the difference. A pool that someone has resized or deleted overnight is left as it is.
func (p *planner) restoreWarmPool(g Group, record v1alpha1.SleepingNodeGroup) bool {
	if record.WarmPool == nil || !holdsNothing(g.WarmPoolConfig) {
		return true
	}
	p.resizeWarmPool(g, *record.WarmPool)
	return false
}

// resizeWarmPool takes only the sizes from its argument, and keeps the pool's other settings.
func (p *planner) resizeWarmPool(g Group, sizes v1alpha1.SavedWarmPool) {
	pool := *g.WarmPoolConfig
	pool.MinSize, pool.MaxGroupPreparedCapacity = sizes.MinSize, sizes.MaxGroupPreparedCapacity
	if !g.updating() {
		p.do(Step{Verb: PutWarmPool, Group: g.Group, WarmPool: pool})
	}
}

func holdsNothing(pool *v1alpha1.SavedWarmPool) bool {
	return pool != nil && pool.MinSize == 0 && pool.MaxGroupPreparedCapacity == 0
}
