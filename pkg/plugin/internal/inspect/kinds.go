package inspect

import (
	"github.com/awslabs/operatorpkg/status"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	kindSchedule = "TurndownSchedule"
	kindBinding  = "NodeGroupBinding"
)

// ourObject is what our four kinds have in common.
type ourObject struct {
	status.Object
	kind               string
	observedGeneration int64
	maintenance        *v1alpha1.Maintenance
}

func (o ourObject) String() string { return o.kind + "/" + o.GetName() }

// ours is in the order of removal. What sleeps wakes first, and groups let go while their releases are still gated.
func (c *Cluster) ours() []ourObject {
	var all []ourObject
	for _, o := range c.Schedules {
		all = append(all, ourObject{o, kindSchedule, o.Status.ObservedGeneration, nil})
	}
	for _, o := range c.Bindings {
		all = append(all, ourObject{o, kindBinding, o.Status.ObservedGeneration, o.Spec.Maintenance})
	}
	for _, o := range c.AMIPolicies {
		all = append(all, ourObject{o, v1alpha1.AMIPolicyKind, o.Status.ObservedGeneration, o.Spec.Maintenance})
	}
	for _, o := range c.DriftPolicies {
		all = append(all, ourObject{o, v1alpha1.DriftPolicyKind, o.Status.ObservedGeneration, o.Spec.Maintenance})
	}
	return all
}
