package inspect

import (
	"slices"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

const (
	kindSchedule = "TurndownSchedule"
	kindBinding  = "NodeGroupBinding"
	// KindRevision is the kind that the controller writes.
	KindRevision = "NodeClassRevision"
)

// ourObject is what our four kinds have in common.
type ourObject struct {
	status.Object
	kind               string
	observedGeneration int64
	maintenance        *v1alpha1.Maintenance
	unreadable         v1alpha1.Unreadable
}

func (o ourObject) String() string { return o.kind + "/" + o.GetName() }

// inOrderOfRemoval has the youngest of each kind first. One that has lost a conflict would act if the winner went before it.
func (c *Cluster) inOrderOfRemoval() []ourObject {
	return lo.FlatMap(lo.PartitionBy(c.ours(), func(o ourObject) string { return o.kind }), func(rivals []ourObject, _ int) []ourObject {
		return slices.SortedFunc(slices.Values(rivals), func(a, b ourObject) int { return governance.Compare(b, a) })
	})
}

// ours has the kinds in the order of removal. What sleeps wakes first, and groups let go while their releases are still gated.
func (c *Cluster) ours() []ourObject {
	var all []ourObject
	for _, o := range c.Schedules {
		all = append(all, ourObject{o, kindSchedule, o.Status.ObservedGeneration, nil, o.Spec.Unreadable})
	}
	for _, o := range c.Bindings {
		all = append(all, ourObject{o, kindBinding, o.Status.ObservedGeneration, o.Spec.Maintenance, o.Spec.Unreadable})
	}
	for _, o := range c.AMIPolicies {
		all = append(all, ourObject{o, v1alpha1.AMIPolicyKind, o.Status.ObservedGeneration, o.Spec.Maintenance, o.Spec.Unreadable})
	}
	for _, o := range c.DriftPolicies {
		all = append(all, ourObject{o, v1alpha1.DriftPolicyKind, o.Status.ObservedGeneration, o.Spec.Maintenance, o.Spec.Unreadable})
	}
	return all
}
