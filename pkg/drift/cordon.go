package drift

import (
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Cordons gives each Node that should be cordoned its cordon. Every other Node of the pool should have none of ours.
type Cordons map[string]Cordon

// Cordon is how a node is cordoned, and for which policy. A taint has no Owner.
type Cordon struct {
	Mode  v1alpha1.CordonMode
	Owner string
}

// Cordon returns the cordon that a DriftPolicy has put on the node, which is zero if there is none.
func (n Node) Cordon() Cordon {
	switch {
	case n.Unschedulable && IsPolicyOwner(n.CordonedBy):
		return Cordon{Mode: v1alpha1.CordonModeNoSchedule, Owner: n.CordonedBy}
	case n.Tainted:
		return Cordon{Mode: v1alpha1.CordonModePreferNoSchedule}
	default:
		return Cordon{}
	}
}

// IsPolicyOwner reports whether the owner of a cordon is a DriftPolicy.
func IsPolicyOwner(owner string) bool {
	return strings.HasPrefix(owner, v1alpha1.DriftPolicyKind+"/")
}

// KeepCordons is the plan for a pool whose policy is invalid or unreadable: what is cordoned stays so while it is drifted.
func KeepCordons(pool Pool) Cordons {
	cordons := Cordons{}
	for _, node := range pool.Nodes {
		if node.drifted() && node.Cordon() != (Cordon{}) {
			cordons[node.Name] = node.Cordon()
		}
	}
	return cordons
}

// AsksForCordons reports whether the policy may add a cordon. An invalid one does not.
func (p *Policy) AsksForCordons() bool {
	return p.Invalid == nil && p.cordon != nil
}

// PlanCordons returns the cordons that a pool should have. A node keeps its cordon after the pods that held it finish,
// or the next such pod would land on it.
func (p *Policy) PlanCordons(pool Pool, now time.Time) Cordons {
	if p.Invalid != nil {
		return KeepCordons(pool)
	}
	if p.cordon == nil {
		return nil
	}
	chosen := longestDriftedFirst(lo.Filter(pool.Nodes, func(n Node, _ int) bool { return n.drifted() && n.Cordon() != Cordon{} }))
	// A cordon sends pods to new nodes, which is the change that a closed window or budget forbids, as does a halted trial.
	// It waits for no turn: a node that is blocked gets none until it has emptied.
	if !pool.BudgetClosed && pool.Halt == "" && pool.cannotLaunch() == "" {
		chosen = append(chosen, lo.Filter(pool.blockedNodes(), func(n Node, _ int) bool { return p.openFor(n, now) && n.wouldEmptyOut() })...)
	}
	cordon := Cordon{Mode: p.cordon.mode}
	if cordon.Mode == v1alpha1.CordonModeNoSchedule {
		cordon.Owner = p.Owner()
	}
	cordons := Cordons{}
	for _, node := range lo.Slice(chosen, 0, p.cordon.limit(len(pool.Nodes))) {
		cordons[node.Name] = cordon
	}
	return cordons
}

func (n Node) wouldEmptyOut() bool {
	return n.Holds.Pod != "" && n.Holds.Fixture == "" && !n.Unschedulable && !n.Tainted && !n.deleting() && !n.Queued
}

func (r *cordonRule) limit(nodes int) int {
	if r.percent {
		return (nodes*r.maxNodes + 99) / 100
	}
	return r.maxNodes
}
