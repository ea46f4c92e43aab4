package rollout

import (
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// noteLateInstance keeps the evidence against an image while EKS updates a group, which removes it when it fails.
// EKS waits for 15 minutes, whatever joinTimeout says.
func (g *groupPlan) noteLateInstance() {
	ours := g.status.Roll
	if g.Managed == nil || ours.LateInstance != "" {
		return
	}
	late, _ := lo.Find(g.members, func(m member) bool {
		return m.ImageID == ours.AMI && !m.node.Ready && g.now.Sub(m.LaunchedAt) >= defaultJoinTimeout
	})
	ours.LateInstance = late.ID
}

// failCreation ends an update that failed for want of new nodes. EKS says the same when there is no capacity, quota or
// address for them, so the image is rejected only if it was launched and never joined.
func (g *groupPlan) failCreation(failure string) {
	ours := g.status.Roll
	cutOff := slices.Contains(g.Managed.IssueCodes, "InsufficientFreeAddresses") || slices.Contains(g.Managed.IssueCodes, "ClusterUnreachable")
	if ours.LateInstance == "" || cutOff || lo.FromPtr(g.status.Change).Joined {
		g.fail(ours.AMI, report.Waiting(v1alpha1.NodeGroupRollFailed, "%s; nothing shows that the image is at fault, so check capacity, quotas and free addresses: "+
			"aws autoscaling describe-scaling-activities --auto-scaling-group-name %s", failure, g.AutoScalingGroup))
		return
	}
	g.fail(ours.AMI, report.Waiting(v1alpha1.NodeGroupRollFailed, "%s", failure))
	g.reject(v1alpha1.RejectedAMI{ID: ours.AMI, Message: "instance " + ours.LateInstance + " did not become a Ready Node, and " + failure})
	g.goal = ""
	g.chooseGoal()
}
