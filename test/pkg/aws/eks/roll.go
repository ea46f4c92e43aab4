package eks

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// roll replaces a node group's instances: it grows the group, waits for the new Nodes, drains the old ones a few at a
// time, and shrinks the group again.
type roll struct {
	*nodeGroup
	to    image
	force bool

	// previous is the launch template version to go back to. It is empty until the roll is set up.
	previous ec2.TemplateReference
	// raisedMax and surplus are what is still to be taken off the group's maximum and desired capacity.
	raisedMax, surplus int32
	// joining and draining are the instances to ask the cluster about, and since is when the wait for them began.
	joining, draining []string
	since             time.Time
	pausedUntil       time.Time
}

func (r *roll) step(u *update, group autoscaling.Group, seen sighting) {
	if r.previous.ID == "" {
		if err := r.setUp(group); err != nil {
			r.fail(u, group, failure(types.ErrorCodeUnknown, wire.AsError(err).Message))
		}
		return
	}
	fresh, old := r.split(group)
	overdue := r.service.deps.Now().Sub(r.since) >= patience
	switch {
	case r.service.deps.Now().Before(r.pausedUntil):
	case len(r.draining) > 0:
		if !r.retire(len(old), seen, overdue && r.force) && overdue {
			r.fail(u, group, failure(types.ErrorCodePodEvictionFailure, "Reached max retries while trying to evict pods from nodes in node group "+*r.NodegroupName, r.nodeNames(r.draining)...))
		}
	case !r.joined(fresh, group.DesiredCapacity-int32(len(old)), seen):
		if overdue {
			r.fail(u, group, failure(types.ErrorCodeNodeCreationFailure, "Couldn't proceed with upgrade process as new nodes are not joining node group "+*r.NodegroupName))
		}
	case len(old) > 0:
		r.draining = lo.Slice(old, 0, int(r.maxUnavailable(group.DesiredCapacity-r.surplus)))
		r.progress()
	case r.raisedMax > 0 || r.surplus > 0:
		r.shrink(1)
		r.pause()
	case lo.EveryBy(group.Members, autoscaling.Member.Active) && int32(len(group.Members)) <= group.DesiredCapacity:
		r.adopt(r.to)
		r.end(u)
	}
}

func (r *roll) progress() {
	r.since = r.service.deps.Now()
	r.service.changes++
}

// pause does not count towards the time for which EKS waits on a node.
func (r *roll) pause() {
	r.pausedUntil = r.service.deps.Now().Add(r.service.updatePause)
	r.since = r.pausedUntil
}

// split returns the ids of the instances on the new launch template version, and of those that are not.
func (r *roll) split(group autoscaling.Group) (fresh, old []string) {
	for _, m := range group.Members {
		switch {
		case !m.Active():
		case m.Template.Version == r.template.Version:
			fresh = append(fresh, m.ID)
		default:
			old = append(old, m.ID)
		}
	}
	return fresh, old
}

func (r *roll) setUp(group autoscaling.Group) error {
	r.previous = r.template
	r.progress()
	compute := r.service.deps.EC2
	_, current, err := compute.Resolve(r.template)
	if err != nil {
		return err
	}
	// With nothing to change, only what an earlier update left behind is replaced.
	if !reflect.DeepEqual(current.Data, r.to.data) {
		version, err := compute.AddLaunchTemplateVersion(r.template.ID, r.to.data)
		if err != nil {
			return err
		}
		r.template.Version = strconv.FormatInt(version.Number, 10)
	}
	var surge int32
	if _, old := r.split(group); len(old) > 0 && r.UpdateConfig.UpdateStrategy != types.NodegroupUpdateStrategiesMinimal {
		zones := lo.UniqMap(group.Members, func(m autoscaling.Member, _ int) string { return m.Zone })
		surge = max(2*int32(len(zones)), r.maxUnavailable(group.DesiredCapacity))
	}
	err = r.updateGroup(assdk.UpdateAutoScalingGroupInput{MixedInstancesPolicy: r.policy(), MaxSize: new(group.MaxSize + surge), DesiredCapacity: new(group.DesiredCapacity + surge)})
	if err == nil {
		r.raisedMax, r.surplus = surge, surge
	}
	return err
}

func (r *roll) maxUnavailable(size int32) int32 {
	return max(lo.FromPtrOr(r.UpdateConfig.MaxUnavailable, size*lo.FromPtr(r.UpdateConfig.MaxUnavailablePercentage)/100), 1)
}

func (r *roll) joined(fresh []string, wanted int32, seen sighting) bool {
	if !slices.Equal(r.joining, fresh) {
		r.joining = fresh
		r.service.changes++
	}
	return int32(len(fresh)) >= wanted && lo.EveryBy(fresh, func(id string) bool { return seen.ready[id] })
}

// retire terminates what has been drained, and reports whether there was any. The last to go are not replaced.
func (r *roll) retire(old int, seen sighting, force bool) bool {
	drained, left := lo.FilterReject(r.draining, func(id string, _ int) bool { return seen.drained[id] || force })
	for i, id := range drained {
		decrement := int32(old-i) <= r.surplus
		// It fails only for an instance that has gone by other means, or a group that others have resized.
		if r.service.deps.AutoScaling.Terminate(id, decrement) != nil {
			_ = r.service.deps.AutoScaling.Terminate(id, false)
		} else if decrement {
			r.surplus--
		}
		if force {
			lo.Must0(r.service.deps.EC2.Terminate(id)) // EC2 never forgets an instance.
		}
		r.progress()
		r.pause()
	}
	r.draining = left
	return len(drained) > 0
}

// shrink takes back up to a number of surplus nodes, and leaves the maximum raised by as many as remain.
func (r *roll) shrink(nodes int32) {
	group, _ := r.service.deps.AutoScaling.Overview(r.group)
	left := max(r.surplus-nodes, 0)
	highest := max(group.MaxSize-r.raisedMax+left, group.MinSize)
	desired := lo.Clamp(group.DesiredCapacity-r.surplus+left, group.MinSize, highest)
	_ = r.updateGroup(assdk.UpdateAutoScalingGroupInput{MaxSize: &highest, DesiredCapacity: &desired}) // The sizes are in order.
	r.raisedMax, r.surplus = left, left
	r.progress()
}

// fail takes back the surge and the launch template version. Instances that were already replaced stay as they are.
func (r *roll) fail(u *update, group autoscaling.Group, reason types.ErrorDetail) {
	fresh, _ := r.split(group)
	for _, id := range slices.Backward(fresh) {
		if r.surplus > 0 && r.service.deps.AutoScaling.Terminate(id, true) == nil {
			r.surplus--
		}
	}
	r.template = r.previous
	_ = r.updateGroup(assdk.UpdateAutoScalingGroupInput{MixedInstancesPolicy: r.policy()}) // If it is refused, the node group shows as degraded.
	r.shrink(r.surplus)
	r.end(u, reason)
}

func (r *roll) nodeNames(instanceIDs []string) []string {
	return lo.Map(instanceIDs, func(id string, _ int) string {
		instance, _ := r.service.deps.EC2.Instance(id)
		return instance.PrivateDNSName
	})
}
