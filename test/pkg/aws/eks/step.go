package eks

import (
	"cmp"
	"context"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// patience is how long EKS waits for a Node to join, and for one to drain.
const patience = 15 * time.Minute

// sighting is what the cluster said about instances: which are Ready, and which have been drained.
type sighting struct {
	ready, drained map[string]bool
}

// Step moves every node group one transition on, and reports whether any moved.
func (s *Service) Step(ctx context.Context) bool {
	seen := s.look(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.changes
	for _, n := range s.nodeGroups {
		n.step(seen)
	}
	return s.changes != before
}

// look asks the cluster without holding the lock, since the cluster's kubelets ask AWS in turn.
func (s *Service) look(ctx context.Context) sighting {
	s.mu.Lock()
	nodes := cmp.Or[Nodes](s.nodes, noCluster{s.deps.EC2})
	var joining, draining []string
	for _, n := range s.nodeGroups {
		draining = append(draining, lo.Keys(n.leaving)...)
		if u := n.activeUpdate(); u != nil && u.roll != nil {
			joining, draining = append(joining, u.roll.joining...), append(draining, u.roll.draining...)
		}
	}
	s.mu.Unlock()
	return sighting{
		ready:   lo.SliceToMap(joining, func(id string) (string, bool) { return id, nodes.Ready(ctx, id) }),
		drained: lo.SliceToMap(draining, func(id string) (string, bool) { return id, nodes.Drain(ctx, id) }),
	}
}

func (n *nodeGroup) step(seen sighting) {
	group, exists := n.service.deps.AutoScaling.Overview(n.group)
	n.serveHook(group, seen)
	switch u := n.activeUpdate(); {
	case u == nil:
		n.checkHealth(group, exists)
	case !exists:
		n.end(u, failure(types.ErrorCodeUnknown, "The Auto Scaling group was not found", n.group))
		return
	case u.roll != nil:
		u.roll.step(u, group, seen)
	default:
		n.applyConfig(u)
		return
	}
	if exists {
		n.mirror(group)
	}
}

// serveHook drains what Auto Scaling terminates, and lets it go when time is up whatever the disruption budgets say.
func (n *nodeGroup) serveHook(group autoscaling.Group, seen sighting) {
	now, leaving := n.service.deps.Now(), map[string]time.Time{}
	for _, m := range group.In(astypes.LifecycleStateTerminatingWait) {
		since, known := n.leaving[m.ID]
		leaving[m.ID] = cmp.Or(since, now)
		instance, _ := n.service.deps.EC2.Instance(m.ID)
		done := seen.drained[m.ID] || !instance.Running() || now.Sub(leaving[m.ID]) >= patience
		released := done && n.service.deps.AutoScaling.Continue(n.group, terminationHook, m.ID) == nil
		if released || !known {
			n.service.changes++
		}
	}
	n.leaving = leaving
}

// mirror copies the desired capacity late, and the bounds never.
func (n *nodeGroup) mirror(group autoscaling.Group) {
	now := n.service.deps.Now()
	if group.DesiredCapacity == *n.ScalingConfig.DesiredSize {
		n.resizedAt = time.Time{}
		return
	}
	if n.resizedAt = cmp.Or(n.resizedAt, now); now.Sub(n.resizedAt) >= n.service.mirrorLag {
		n.ScalingConfig = new(wire.Overlay(*n.ScalingConfig, types.NodegroupScalingConfig{DesiredSize: new(group.DesiredCapacity)}))
	}
}

// checkHealth notices what others did to the Auto Scaling group. A failed launch stays an issue until one succeeds.
func (n *nodeGroup) checkHealth(group autoscaling.Group, exists bool) {
	issue := types.Issue{ResourceIds: []string{n.group}}
	switch {
	case !exists:
		issue.Code, issue.Message = types.NodegroupIssueCodeAutoScalingGroupNotFound, new("The Auto Scaling group was not found")
	case n.issue != "":
		issue.Code, issue.Message = n.issue, new("The simulator was told to report this")
	case group.Template != n.template:
		issue.Code, issue.Message = types.NodegroupIssueCodeEc2LaunchTemplateVersionMismatch, new("The Auto Scaling group's launch template is not the one that EKS created")
	case group.Refreshing:
		issue.Code, issue.Message = types.NodegroupIssueCodeAutoScalingGroupInstanceRefreshActive, new("The Auto Scaling group has an active instance refresh")
	case group.LaunchError != "":
		issue.Code, issue.Message = types.NodegroupIssueCodeAsgInstanceLaunchFailures, &group.LaunchError
	default:
		n.Status, n.Health = types.NodegroupStatusActive, &types.NodegroupHealth{}
		return
	}
	n.Status, n.Health = types.NodegroupStatusDegraded, &types.NodegroupHealth{Issues: []types.Issue{issue}}
}

// noCluster stands in for the Nodes where there is no Kubernetes.
type noCluster struct {
	ec2 *ec2.Service
}

func (c noCluster) Ready(_ context.Context, instanceID string) bool {
	instance, _ := c.ec2.Instance(instanceID)
	return instance.Running() && !instance.Broken
}

func (noCluster) Drain(context.Context, string) bool {
	return true
}
