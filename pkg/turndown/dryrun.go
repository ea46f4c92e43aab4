package turndown

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const (
	maxNodesListed   = 100
	maxBudgetsListed = 20
)

// dryRun lists what would go if the schedule slept now, what would delay that, and what it would save.
func (p *planner) dryRun() {
	p.Status.DryRun = nil
	if p.Status.Savings != nil {
		p.Status.Savings.MonthlyEstimate = nil
	}
	if !p.Schedule.Spec.DryRun || !p.inForce() {
		return
	}
	var removed []machine
	targetOf := map[string]int{}
	list := func(kind, name string, going []machine, total int) {
		names := lo.Map(going, func(m machine, _ int) string { return m.name })
		slices.Sort(names)
		for _, node := range names {
			targetOf[node] = len(p.Status.DryRun)
		}
		removed = append(removed, going...)
		p.Status.DryRun = append(p.Status.DryRun, v1alpha1.TurndownTarget{
			Kind: kind, Name: name, Remove: int32(len(going)), Keep: int32(total - len(going)), Nodes: lo.Slice(names, 0, maxNodesListed),
		})
	}
	byPool := p.machinesByPool()
	for _, pool := range sets.List(p.pools) {
		list("NodePool", pool, byPool[pool], len(byPool[pool]))
	}
	survivors, _ := p.survivors(p.groups)
	survives := func(id string) bool {
		return slices.ContainsFunc(survivors, func(kept v1alpha1.KeptNode) bool { return kept.InstanceID == id })
	}
	toZero := p.Schedule.Spec.Controller == v1alpha1.TurndownModeSleep && !slices.ContainsFunc(p.groups, func(g Group) bool {
		return g.unhealthy() && slices.ContainsFunc(g.Instances, func(instance nodegroup.Instance) bool { return !instance.Protected && survives(instance.ID) })
	})
	for _, g := range p.groups {
		list(string(g.Kind), g.Name, p.machinesOf(slices.DeleteFunc(g.members(), func(instance nodegroup.Instance) bool {
			return instance.Protected || (survives(instance.ID) && !toZero)
		})), len(g.members()))
	}
	for _, g := range p.leftUp {
		list(string(g.Kind), g.Name, nil, len(g.members()))
	}
	p.listBudgets(targetOf, survives)
	p.Status.Savings = new(lo.FromPtr(p.Status.Savings))
	p.Status.Savings.MonthlyEstimate = p.estimateMonth(removed)
}

// listBudgets takes it that evicted pods find no other node, so a budget never allows more than it does now.
// targetOf has the index in status.dryRun of each node that would go.
func (p *planner) listBudgets(targetOf map[string]int, survives func(instanceID string) bool) {
	evicted := lo.GroupBy(lo.Filter(p.Pods, func(pod *corev1.Pod, _ int) bool {
		node := p.nodesByName[pod.Spec.NodeName]
		// No budget delays the last replicas of the controller and DNS.
		return node != nil && lo.HasKey(targetOf, node.Name) && countsAgainstBudgets(pod) && (!survives(instanceOf(node)) || !p.isEssential(pod))
	}), func(pod *corev1.Pod) string { return pod.Namespace })
	covered := lo.SliceToMap(p.Budgets, func(budget *policyv1.PodDisruptionBudget) (*policyv1.PodDisruptionBudget, []*corev1.Pod) {
		return budget, coveredBy(budget, evicted[budget.Namespace])
	})
	budgetsOf := lo.CountValues(lo.Flatten(lo.Values(covered)))
	for budget, pods := range covered {
		for _, pod := range pods {
			// The API server evicts no pod that has several budgets.
			if target := &p.Status.DryRun[targetOf[pod.Spec.NodeName]]; len(pods) > int(budget.Status.DisruptionsAllowed) || budgetsOf[pod] > 1 {
				target.PodDisruptionBudgets = append(target.PodDisruptionBudgets, budget.Namespace+"/"+budget.Name)
			}
		}
	}
	for i, target := range p.Status.DryRun {
		slices.Sort(target.PodDisruptionBudgets)
		if names := slices.Compact(target.PodDisruptionBudgets); len(names) > 0 {
			p.Status.DryRun[i].PodDisruptionBudgets = lo.Slice(names, 0, maxBudgetsListed)
		}
	}
}
