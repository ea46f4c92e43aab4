package turndown

import (
	"slices"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const maxNodesListed = 100

// dryRun lists what would go if the schedule slept now.
func (p *planner) dryRun() []v1alpha1.TurndownTarget {
	if !p.Schedule.Spec.DryRun {
		return nil
	}
	var listed []v1alpha1.TurndownTarget
	list := func(kind, name string, removed []string, total int) {
		slices.Sort(removed)
		listed = append(listed, v1alpha1.TurndownTarget{
			Kind: kind, Name: name, Remove: int32(len(removed)), Keep: int32(total - len(removed)), Nodes: lo.Slice(removed, 0, maxNodesListed),
		})
	}
	claims := lo.GroupBy(p.claims(), func(claim *karpv1.NodeClaim) string { return claim.Labels[karpv1.NodePoolLabelKey] })
	for _, pool := range sets.List(p.pools) {
		list("NodePool", pool, lo.Map(claims[pool], func(claim *karpv1.NodeClaim, _ int) string {
			return lo.CoalesceOrEmpty(claim.Status.NodeName, claim.Name)
		}), len(claims[pool]))
	}
	survivors, _ := p.survivors(p.groups)
	for _, g := range p.groups {
		list(string(g.Kind), g.Name, lo.FilterMap(g.members(), func(instance nodegroup.Instance, _ int) (string, bool) {
			survives := slices.ContainsFunc(survivors, func(kept v1alpha1.KeptNode) bool { return kept.InstanceID == instance.ID })
			stays := instance.Protected || (survives && p.Schedule.Spec.Controller != v1alpha1.TurndownModeSleep)
			return lo.CoalesceOrEmpty(lo.FromPtr(p.nodesByInstance[instance.ID]).Name, instance.ID), !stays
		}), len(g.members()))
	}
	return listed
}
