package turndown

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const (
	// countEvery is how often a sleep in which nothing changes is added to the status.
	countEvery = time.Hour
	month      = 30 * 24 * time.Hour
	maxMetered = 1000
)

// Prices are the hourly prices of instances.
type Prices interface {
	// Hourly is in dollars, and zero if the price is not known.
	Hourly(instanceType, zone string, spot bool) float64
}

// machine is one node of a NodePool or node group, or an instance that has yet to become one.
type machine struct {
	name  string
	price float64
}

func costOf(machines []machine) (nodes int32, dollarsPerHour float64) {
	return int32(len(machines)), lo.SumBy(machines, func(m machine) float64 { return m.price })
}

func (p *planner) price(instanceType, zone string, spot bool) float64 {
	if p.Prices == nil {
		return 0
	}
	return p.Prices.Hourly(instanceType, zone, spot)
}

// machinesByPool leaves a reserved instance without a price, since its reservation is paid for either way.
func (p *planner) machinesByPool() map[string][]machine {
	return lo.GroupByMap(p.claims(), func(claim *karpv1.NodeClaim) (string, machine) {
		m := machine{name: cmp.Or(claim.Status.NodeName, claim.Name)}
		if capacityType := claim.Labels[karpv1.CapacityTypeLabelKey]; capacityType != karpv1.CapacityTypeReserved {
			m.price = p.price(claim.Labels[corev1.LabelInstanceTypeStable], claim.Labels[corev1.LabelTopologyZone], capacityType == karpv1.CapacityTypeSpot)
		}
		return claim.Labels[karpv1.NodePoolLabelKey], m
	})
}

// machinesOf tells a Spot instance by the label that EKS or eksctl gives its node.
func (p *planner) machinesOf(instances []nodegroup.Instance) []machine {
	return lo.Map(instances, func(instance nodegroup.Instance, _ int) machine {
		node := lo.FromPtr(p.nodesByInstance[instance.ID])
		spot := node.Labels["eks.amazonaws.com/capacityType"] == "SPOT" || node.Labels["node-lifecycle"] == "spot"
		return machine{name: cmp.Or(node.Name, instance.ID), price: p.price(instance.Type, instance.Zone, spot)}
	})
}

// countSavings adds up the time since it last did, whenever the rate changes. So the status does not change with every pass.
func (p *planner) countSavings() {
	savings := lo.FromPtr(p.Status.Savings)
	last := savings.Tonight
	switch {
	case !p.shouldSleep():
		savings.Tonight = nil
	case p.GroupsErr == nil:
		savings.Tonight = p.readMeter(lo.FromPtr(last).Daytime)
	}
	switch meter := savings.Tonight; {
	case meter == last:
	case last == nil:
		savings.LastNight, savings.Total = add(nil, 0, 0), add(savings.Total, 0, 0)
	case meter != nil && meter.Gone == last.Gone && p.Now.Sub(last.CountedUntil.Time) < countEvery:
		meter.CountedUntil = last.CountedUntil
	default:
		hours := max(0, p.goneUntil().Sub(last.CountedUntil.Time).Hours())
		nodeHours, dollars := hours*float64(last.Gone.Nodes), hours*last.Gone.DollarsPerHour.Float()
		savings.LastNight, savings.Total = add(savings.LastNight, nodeHours, dollars), add(savings.Total, nodeHours, dollars)
	}
	p.Status.Savings = lo.Ternary(savings == v1alpha1.TurndownSavings{}, nil, &savings)
}

// goneUntil is now, unless AWS brought the groups back while there was no controller to see it.
func (p *planner) goneUntil() time.Time {
	until := kube.Stamp(p.Now).Time
	for _, record := range p.Schedule.Status.NodeGroups {
		if p.Schedule.Status.HandedOverAt != nil && record.WakeActionAt != nil {
			until = lo.Earliest(until, record.WakeActionAt.Time)
		}
	}
	return until
}

// readMeter compares each target with what it had when it was first seen tonight.
func (p *planner) readMeter(daytime []v1alpha1.TargetCost) *v1alpha1.SavingsMeter {
	meter := &v1alpha1.SavingsMeter{CountedUntil: kube.Stamp(p.Now)}
	var dollarsPerHour float64
	read := func(target string, up []machine) {
		nodes, dollars := costOf(up)
		day := lo.FindOrElse(daytime, v1alpha1.TargetCost{Target: target, NodeCost: v1alpha1.NodeCost{Nodes: nodes, DollarsPerHour: decimal(dollars)}},
			func(day v1alpha1.TargetCost) bool { return day.Target == target })
		if day.Nodes > 0 && len(meter.Daytime) < maxMetered {
			meter.Daytime = append(meter.Daytime, day)
		}
		if day.Nodes > nodes {
			meter.Gone.Nodes += day.Nodes - nodes
			dollarsPerHour += max(0, day.DollarsPerHour.Float()-dollars)
		}
	}
	byPool := p.machinesByPool()
	for _, pool := range sets.List(p.pools) {
		read("NodePool/"+pool, byPool[pool])
	}
	// The last nodes are counted as they are told to go, while there is a controller to count them.
	handedOver := p.Status.HandedOverAt != nil && p.Status.State == v1alpha1.TurndownStateAsleep
	for _, g := range p.savedGroups() {
		read(g.String(), p.machinesOf(slices.DeleteFunc(g.members(), func(instance nodegroup.Instance) bool { return handedOver && !instance.Protected })))
	}
	meter.Gone.DollarsPerHour = decimal(dollarsPerHour)
	return meter
}

// estimateMonth starts at midnight, so that the estimate does not change with every pass.
func (p *planner) estimateMonth(removed []machine) *v1alpha1.SavedAmount {
	from := p.Now.Truncate(24 * time.Hour)
	until := from.Add(month)
	hours := lo.SumBy(p.timetable.Nights(from, until), func(night Period) float64 {
		return lo.Ternary(night.endsAfter(until), until, night.Until).Sub(night.From).Hours()
	})
	nodes, dollarsPerHour := costOf(removed)
	return add(nil, hours*float64(nodes), hours*dollarsPerHour)
}

func add(to *v1alpha1.SavedAmount, nodeHours, dollars float64) *v1alpha1.SavedAmount {
	before := lo.FromPtr(to)
	return &v1alpha1.SavedAmount{NodeHours: decimal(before.NodeHours.Float() + nodeHours), Dollars: decimal(before.Dollars.Float() + dollars)}
}

// decimal keeps four places, since an hour of a small instance costs less than a cent.
func decimal(number float64) v1alpha1.Decimal {
	return v1alpha1.Decimal(strconv.FormatFloat(math.Round(number*1e4)/1e4, 'f', -1, 64))
}
