package turndown

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// RecordsName names the ConfigMap, in the controller's namespace, that has a Record for each schedule that needs one.
const RecordsName = "karpenter-lifecycle-turndown"

// Record is the part of a status that cannot be worked out again. It is kept where it outlasts the schedule.
// When draining started is left out: a clock that starts again only gives pods longer.
type Record struct {
	// UID is that of the schedule whose status this was.
	UID             types.UID                    `json:"uid"`
	State           v1alpha1.TurndownState       `json:"state"`
	NodePools       []string                     `json:"nodePools,omitempty"`
	NodeGroups      []v1alpha1.SleepingNodeGroup `json:"nodeGroups,omitempty"`
	KeptNodes       []v1alpha1.KeptNode          `json:"keptNodes,omitempty"`
	HandedOverAt    *metav1.Time                 `json:"handedOverAt,omitempty"`
	WokenEarlyUntil *metav1.Time                 `json:"wokenEarlyUntil,omitempty"`
	// AwakeRequests are those that maxDuration cuts short, which would otherwise start again.
	AwakeRequests []v1alpha1.AwakeRequest `json:"awakeRequests,omitempty"`
}

// Records are keyed by the name of their schedule.
type Records map[string]Record

// With returns the records as they should be once the schedule's status is saved. Those that no longer matter are left out.
func (r Records) With(schedule *v1alpha1.TurndownSchedule, now time.Time) Records {
	status := schedule.Status.DeepCopy()
	next := lo.Assign(r, Records{schedule.Name: {
		UID: schedule.UID, State: status.State, NodePools: status.NodePools, NodeGroups: status.NodeGroups,
		KeptNodes: status.KeptNodes, HandedOverAt: status.HandedOverAt, WokenEarlyUntil: status.WokenEarlyUntil,
		AwakeRequests: slices.DeleteFunc(status.AwakeRequests, func(request v1alpha1.AwakeRequest) bool { return !cutShort(request) }),
	}})
	return lo.OmitBy(next, func(_ string, record Record) bool {
		asked := slices.ContainsFunc(record.AwakeRequests, func(request v1alpha1.AwakeRequest) bool { return request.Requested.After(now) })
		return len(record.NodePools)+len(record.NodeGroups) == 0 && !asked && !lo.FromPtr(record.WokenEarlyUntil).After(now)
	})
}

// Recover returns the schedule with the status of its record, if it has lost its own: it has none, or one that came
// from a backup with a new UID. Otherwise it returns the schedule itself.
func (r Records) Recover(schedule *v1alpha1.TurndownSchedule) (_ *v1alpha1.TurndownSchedule, recovered bool) {
	record, found := r[schedule.Name]
	if !found || (record.UID == schedule.UID && schedule.Status.State != "") {
		return schedule, false
	}
	withRecord := *schedule
	withRecord.Status = v1alpha1.TurndownScheduleStatus{
		// Generations start again, and that is no edit.
		ObservedGeneration: schedule.Generation,
		State:              record.State, NodePools: record.NodePools, NodeGroups: record.NodeGroups,
		KeptNodes: record.KeptNodes, HandedOverAt: record.HandedOverAt, WokenEarlyUntil: record.WokenEarlyUntil,
		AwakeRequests: record.AwakeRequests,
	}
	// A backup's totals still hold. Its meter may be of a night that ended long ago.
	if savings := schedule.Status.Savings; savings != nil {
		withRecord.Status.Savings = &v1alpha1.TurndownSavings{LastNight: savings.LastNight, Total: savings.Total}
	}
	return withRecord.DeepCopy(), true
}

// leftAsleepBy names a schedule that was removed by force while it had the group's size.
func (o Observation) leftAsleepBy(ref v1alpha1.NodeGroupReference) (name string, found bool) {
	return lo.Find(slices.Sorted(maps.Keys(o.Records)), func(name string) bool {
		exists := name == o.Schedule.Name || slices.ContainsFunc(o.Others, func(other *v1alpha1.TurndownSchedule) bool { return other.Name == name })
		return !exists && slices.ContainsFunc(o.Records[name].NodeGroups, func(g v1alpha1.SleepingNodeGroup) bool {
			return g.NodeGroupReference == ref && g.Saved != nil
		})
	})
}
