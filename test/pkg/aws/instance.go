package aws

import (
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/eks"
)

var taintEffects = map[ekstypes.TaintEffect]corev1.TaintEffect{
	ekstypes.TaintEffectNoSchedule:       corev1.TaintEffectNoSchedule,
	ekstypes.TaintEffectNoExecute:        corev1.TaintEffectNoExecute,
	ekstypes.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
}

// Instance is an EC2 instance with what Auto Scaling and EKS know about it.
type Instance struct {
	ec2.Instance
	// Group is the Auto Scaling group that launched it, and LifecycleState its state while it is there.
	Group, LifecycleState string
	// NodeGroup is its managed node group. Labels and Taints are those that EKS gives its Node.
	NodeGroup string
	Labels    map[string]string
	Taints    []corev1.Taint
}

// Instances returns every instance there ever was, oldest first.
func (c *Cloud) Instances() []Instance {
	instances, states := c.EC2.Instances(), c.AutoScaling.States()
	nodeGroups := lo.KeyBy(c.EKS.NodeGroups(), func(n eks.NodeGroup) string { return n.Group })
	return lo.Map(instances, func(machine ec2.Instance, _ int) Instance {
		instance := Instance{Instance: machine, Group: machine.Tags[autoscaling.GroupNameTagKey], LifecycleState: string(states[machine.ID])}
		if n, ok := nodeGroups[instance.Group]; ok {
			instance.NodeGroup = n.Name
			instance.Labels = lo.Assign(n.Description.Labels, map[string]string{
				"eks.amazonaws.com/nodegroup-image": machine.ImageID, "eks.amazonaws.com/capacityType": string(n.Description.CapacityType),
			})
			instance.Taints = lo.Map(n.Description.Taints, func(t ekstypes.Taint, _ int) corev1.Taint {
				return corev1.Taint{Key: lo.FromPtr(t.Key), Value: lo.FromPtr(t.Value), Effect: taintEffects[t.Effect]}
			})
		}
		return instance
	})
}
