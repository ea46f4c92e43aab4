package trial

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/eks"
)

// recorder keeps a history. Its methods may be called concurrently.
type recorder struct {
	cloud *simaws.Cloud

	mu      sync.Mutex
	history history.History
}

func (r *recorder) update(change func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

// begin records the start of a period in one of the history's lists, and returns a function that records its end.
func (r *recorder) begin(periods *[]history.Period) (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := len(*periods)
	*periods = append(*periods, history.Period{From: time.Now()})
	return func() { r.update(func(*history.History) { (*periods)[i].To = time.Now() }) }
}

// snapshot returns the history so far. AWS keeps its own, but for the states of groups.
func (r *recorder) snapshot() *history.History {
	instances, groups, managed, writes := r.cloud.Instances(), r.cloud.AutoScaling.Groups(), r.cloud.EKS.NodeGroups(), r.cloud.Calls().Writes()
	r.sampleGroups()
	r.mu.Lock()
	h := r.history
	h.Outages, h.Delays = slices.Clone(h.Outages), slices.Clone(h.Delays)
	r.mu.Unlock()

	h.Rolls = rollsOf(groups, managed)
	activities := lo.FlatMap(groups, func(group autoscaling.Group, _ int) []astypes.Activity { return group.Activities })
	h.Instances = lo.Map(instances, func(instance simaws.Instance, _ int) history.Instance {
		refresh, _ := lo.Find(activities, func(activity astypes.Activity) bool {
			return *activity.Description == "Terminating EC2 instance: "+instance.ID && strings.Contains(*activity.Cause, "instance refresh")
		})
		return history.Instance{
			ID: instance.ID, Image: instance.ImageID, UserData: string(instance.UserData),
			Pool: instance.Tags[karpv1.NodePoolLabelKey], Group: lo.CoalesceOrEmpty(instance.NodeGroup, instance.Group),
			Launched: instance.LaunchTime, Refreshed: lo.FromPtr(refresh.StartTime), Terminated: instance.TerminationTime,
		}
	})
	h.Writes = lo.Map(writes, func(call simaws.Call, _ int) history.Write {
		return history.Write{At: call.Time, Call: call.String(), Input: string(lo.Must(json.Marshal(call.Input))), Denied: len(simaws.Calls{call}.Denied()) > 0}
	})
	return &h
}

func rollsOf(groups []autoscaling.Group, managed []eks.NodeGroup) (rolls []history.Roll) {
	for _, group := range groups {
		for _, refresh := range group.Refreshes {
			rolls = append(rolls, history.Roll{At: *refresh.StartTime, Group: group.Name})
		}
	}
	for _, group := range managed {
		for _, update := range group.Updates {
			if update.Type == ekstypes.UpdateTypeVersionUpdate {
				rolls = append(rolls, history.Roll{At: *update.CreatedAt, Group: group.Name})
			}
		}
	}
	slices.SortFunc(rolls, func(a, b history.Roll) int { return a.At.Compare(b.At) })
	return rolls
}

// sampleGroups records each group that has changed.
func (r *recorder) sampleGroups() {
	r.update(func(h *history.History) {
		managed := lo.KeyBy(r.cloud.EKS.NodeGroups(), func(group eks.NodeGroup) string { return group.Group })
		for _, group := range r.cloud.AutoScaling.Groups() {
			state := r.stateOf(group, managed[group.Name])
			last, _, _ := lo.FindLastIndexOf(h.Groups, func(earlier history.Group) bool { return earlier.Name == state.Name })
			if state.At = last.At; !reflect.DeepEqual(state, last) {
				state.At = time.Now()
				h.Groups = append(h.Groups, state)
			}
		}
	})
}

func (r *recorder) stateOf(group autoscaling.Group, managed eks.NodeGroup) history.Group {
	size := func(least, desired, most int32) string { return fmt.Sprintf("%d/%d/%d", least, desired, most) }
	// A version that has been deleted leaves the group with no image, which the checks then report.
	template, version, _ := r.cloud.EC2.Resolve(group.Template)
	state := history.Group{
		Name: group.Name, IDs: []string{group.Name, template.ID, template.Name},
		Size: size(group.MinSize, group.DesiredCapacity, group.MaxSize), Image: lo.FromPtr(version.Data.ImageId),
		Hooks:            lo.Map(group.Hooks, func(hook astypes.LifecycleHook, _ int) string { return *hook.LifecycleHookName }),
		ScheduledActions: lo.Map(group.ScheduledActions, func(action astypes.ScheduledUpdateGroupAction, _ int) string { return *action.ScheduledActionName }),
		Busy:             group.Refreshing || len(group.Members) != int(group.DesiredCapacity) || len(group.InService()) != len(group.Members),
	}
	if scaling := managed.Description.ScalingConfig; scaling != nil {
		state.Name, state.IDs = managed.Name, append(state.IDs, managed.Name)
		state.ManagedSize = size(*scaling.MinSize, *scaling.DesiredSize, *scaling.MaxSize)
		state.Forward = managed.Description.AmiType != ekstypes.AMITypesCustom
		state.Busy = state.Busy || managed.Description.Status != ekstypes.NodegroupStatusActive
	}
	state.IDs = lo.Compact(state.IDs)
	return state
}
