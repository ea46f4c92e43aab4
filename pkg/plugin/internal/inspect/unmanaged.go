package inspect

import (
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const managedNodeGroupLabelKey = "eks.amazonaws.com/nodegroup"

// explainUnmanaged is for a node with no NodeClaim. A Node does not name its Auto Scaling group unless EKS manages it.
func (c *Cluster) explainUnmanaged(node *corev1.Node) Explanation {
	e := Explanation{Node: node.Name, State: NodeUnmanaged, Holds: c.holdsBy(c.podsOn(node))}
	for _, binding := range c.Bindings {
		for _, group := range binding.Status.Groups {
			says := Finding{Reason: string(group.Reason), Until: timeOf(group.Until),
				Message: fmt.Sprintf("NodeGroupBinding %s, for %s: %s", binding.Name, group.NodeGroupReference, group.Message)}
			if lo.SomeBy(group.Drains, func(d v1alpha1.InstanceDrain) bool { return d.InstanceID == nodegroup.InstanceID(node.Spec.ProviderID) }) {
				e.State, e.Causes = NodeReplacing, append(e.Causes, says)
			} else if mayBelong(node, group.NodeGroupReference) {
				e.Notes = append(e.Notes, says)
			}
		}
	}
	if len(e.Causes)+len(e.Notes) == 0 {
		e.Notes = []Finding{{Reason: "NoBinding", Message: "no NodeGroupBinding has a group that it could belong to", Fix: "create one, to keep its group on Karpenter's AMI"}}
	}
	if _, asked := node.Annotations[apis.DriftRequestedAnnotationKey]; asked {
		e.Notes = append(e.Notes, Finding{Reason: "RequestIgnored", Message: apis.DriftRequestedAnnotationKey + " does nothing on a node without a NodeClaim",
			Fix: "put it on the NodeGroupBinding of its Auto Scaling group"})
	}
	for _, schedule := range c.Schedules {
		if kept := keptBy(schedule, node); kept != nil {
			e.Notes = append(e.Notes, Finding{Reason: "Kept", Message: fmt.Sprintf("TurndownSchedule %s keeps it: %s", schedule.Name, kept.Reason)})
		}
	}
	e.Notes = append(e.Notes, cordonNotes(node)...)
	return e
}

func mayBelong(node *corev1.Node, group v1alpha1.NodeGroupReference) bool {
	if name, managed := node.Labels[managedNodeGroupLabelKey]; managed {
		return group == v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindManaged, Name: name}
	}
	return group.Kind == v1alpha1.NodeGroupKindAutoScaling
}
