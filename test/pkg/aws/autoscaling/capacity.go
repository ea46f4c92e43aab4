package autoscaling

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const (
	// Failed launches are retried after as long as they have been failing, within these bounds.
	minLaunchRetry, maxLaunchRetry = time.Second, time.Minute
	// suspendAfter is how long launches may fail before AWS suspends them.
	suspendAfter = 24 * time.Hour
)

// scale launches or terminates instances until the group has its desired capacity, and the surge of a refresh.
func (g *group) scale() {
	launchTo, keepUpTo := g.desired(), g.desired()
	if r := g.activeRefresh(); r != nil {
		wanted, tolerated := r.surge()
		launchTo, keepUpTo = launchTo+wanted, keepUpTo+tolerated
	}
	active := capacity(g.where((*member).Active))
	if active >= launchTo && g.config.WarmPoolConfiguration == nil {
		g.failingSince, g.retryAt = time.Time{}, time.Time{}
	}
	for active < launchTo {
		m := g.addMember()
		if m == nil {
			return
		}
		active += m.weight
	}
	for active > keepUpTo && !g.suspended(processTerminate) {
		m := g.nextToScaleIn(active - keepUpTo)
		if m == nil {
			return
		}
		m.terminate("an instance was taken out of service in response to a difference between desired and actual capacity")
		active -= m.weight
	}
}

// addMember returns nil if the group cannot grow now.
func (g *group) addMember() *member {
	if g.suspended(processLaunch) {
		return nil
	}
	var m *member
	if len(g.warm) > 0 && !g.warm[0].stale {
		m, g.warm = g.warm[0], g.warm[1:]
	} else if m = g.launch(); m == nil {
		return nil
	}
	m.activity = g.beginActivity("Launching a new EC2 instance: "+m.ID, "an instance was started in response to a difference between desired and actual capacity")
	m.Protected = *g.config.NewInstancesProtectedFromScaleIn
	m.enter(types.LifecycleStatePending)
	g.members = append(g.members, m)
	return m
}

// launch starts an instance. If it cannot, it returns nil and backs off.
func (g *group) launch() *member {
	if g.now().Before(g.retryAt) {
		return nil
	}
	from := g.source()
	if r := g.activeRefresh(); r != nil {
		from = r.target()
	}
	m, err := g.tryOffers(from)
	if err == nil {
		g.failingSince, g.launchError = time.Time{}, ""
		g.service.members[m.ID] = m
		return m
	}
	g.launchError = wire.AsError(err).Message
	g.recordActivity("Launching a new EC2 instance.  Status Reason: "+g.launchError,
		"an instance was started in response to a difference between desired and actual capacity", err)
	g.failingSince = cmp.Or(g.failingSince, g.now())
	failing := g.now().Sub(g.failingSince)
	g.retryAt = g.now().Add(lo.Clamp(failing, minLaunchRetry, maxLaunchRetry))
	if failing >= suspendAfter {
		g.suspend(processLaunch, "Administrative suspension")
		g.failingSince = time.Time{}
	}
	return nil
}

// tryOffers starts with the zone that has the fewest instances.
func (g *group) tryOffers(from source) (*member, error) {
	offers, err := g.service.offers(from)
	subnets, subnetErr := g.service.subnets(g.config)
	if err = cmp.Or(err, subnetErr); err != nil {
		return nil, err
	}
	inZone := lo.CountValuesBy(g.where(func(m *member) bool { return m.Active() && !m.inBatch }), func(m *member) string { return m.Zone })
	slices.SortStableFunc(subnets, func(a, b ec2.Subnet) int { return cmp.Compare(inZone[a.Zone], inZone[b.Zone]) })
	for _, subnet := range subnets {
		for _, o := range offers {
			o.request.SubnetID, o.request.Tags, o.request.Spot = subnet.ID, g.instanceTags(), g.nextIsSpot(from)
			var instance ec2.Instance
			if instance, err = g.service.ec2.Launch(o.request); err == nil {
				return &member{
					Member: Member{ID: instance.ID, ImageID: instance.ImageID, Zone: instance.Zone, Template: o.template},
					group:  g, instanceType: instance.Type.Name, spot: instance.Spot, override: o.override, launchConfiguration: from.configuration,
					weight: o.weight(g.config.DesiredCapacityType, instance.Type),
				}, nil
			}
		}
	}
	return nil, err
}

func (g *group) nextIsSpot(from source) bool {
	distribution := lo.FromPtr(lo.FromPtr(from.policy).InstancesDistribution)
	base, percentage := lo.FromPtr(distribution.OnDemandBaseCapacity), lo.FromPtrOr(distribution.OnDemandPercentageAboveBaseCapacity, 100)
	onDemand := capacity(g.where(func(m *member) bool { return m.Active() && !m.spot }))
	return onDemand >= base+percentOf(max(capacity(g.where((*member).Active))+1-base, 0), percentage, true)
}

// nextToScaleIn picks among the unprotected instances that weigh no more than the excess. It knows nothing of what
// they run: it evens out the zones, then follows the termination policies.
func (g *group) nextToScaleIn(excess int32) *member {
	candidates := g.where(func(m *member) bool { return m.Active() && !m.Protected && m.weight <= excess })
	if len(candidates) == 0 {
		return nil
	}
	if stale := lo.Filter(candidates, func(m *member, _ int) bool { return m.stale }); len(stale) > 0 {
		candidates = stale
	}
	inZone := lo.CountValuesBy(g.where((*member).Active), func(m *member) string { return m.Zone })
	candidates = best(candidates, func(m *member) int { return -inZone[m.Zone] })
	for _, policy := range g.config.TerminationPolicies {
		switch policy {
		case "OldestInstance":
			return candidates[0]
		case "NewestInstance":
			return candidates[len(candidates)-1]
		case "Default", "OldestLaunchTemplate":
			current := reference(g.source().base()).ID
			candidates = best(candidates, func(m *member) int {
				version, _ := strconv.Atoi(m.Template.Version)
				return lo.Ternary(m.Template.ID == current, version, 0)
			})
		}
	}
	return candidates[0]
}

// best returns the members with the lowest rank.
func best(members []*member, rank func(*member) int) []*member {
	lowest := lo.Min(lo.Map(members, func(m *member, _ int) int { return rank(m) }))
	return lo.Filter(members, func(m *member, _ int) bool { return rank(m) == lowest })
}

func percentOf(total, percentage int32, roundUp bool) int32 {
	return (total*percentage + lo.Ternary[int32](roundUp, 99, 0)) / 100
}
