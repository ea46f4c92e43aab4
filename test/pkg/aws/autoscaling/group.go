package autoscaling

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

// Group is a snapshot of a group. What it points to is shared, and must not be changed.
type Group struct {
	Name                              string
	MinSize, MaxSize, DesiredCapacity int32
	// Template is the group's own launch template, or that of its mixed instances policy.
	Template ec2.TemplateReference
	Tags     map[string]string
	// Members are oldest first.
	Members          []Member
	Hooks            []types.LifecycleHook
	ScheduledActions []types.ScheduledUpdateGroupAction
	Suspended        []string
	Refreshing       bool
	// LaunchError is why the latest launch failed, if it did.
	LaunchError string
	// Refreshes and Activities are newest first.
	Refreshes   []types.InstanceRefresh
	Activities  []types.Activity
	Description types.AutoScalingGroup
}

// Member is an instance in a group.
type Member struct {
	ID, ImageID, Zone string
	// Template has the number of the version that the instance was launched from.
	Template  ec2.TemplateReference
	State     types.LifecycleState
	Protected bool
}

// InService returns the members that are in service.
func (g Group) InService() []Member {
	return g.In(types.LifecycleStateInService)
}

// In returns the members that are in a state.
func (g Group) In(state types.LifecycleState) []Member {
	return lo.Filter(g.Members, func(m Member, _ int) bool { return m.State == state })
}

// Active reports whether the instance counts towards its group's capacity.
func (m Member) Active() bool {
	return m.State == types.LifecycleStateInService || m.launching()
}

func (m Member) launching() bool {
	return strings.HasPrefix(string(m.State), string(types.LifecycleStatePending))
}

func (m Member) terminating() bool {
	return strings.HasPrefix(string(m.State), string(types.LifecycleStateTerminating))
}

// group is a group's state. Replies point into it after the lock is released, so its pointers and slices of the SDK's
// types are replaced, never written through.
type group struct {
	service *Service
	name    string
	// config is the group's description, without its instances.
	config     types.AutoScalingGroup
	members    []*member
	warm       []*member
	hooks      []types.LifecycleHook
	actions    []*action
	refreshes  []*refresh
	activities []*types.Activity
	// failingSince is when launches began to fail, and retryAt when the next is tried.
	failingSince, retryAt time.Time
	launchError           string
}

// Groups returns the groups, by name.
func (s *Service) Groups() []Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.Map(s.sorted(), func(g *group, _ int) Group { return g.snapshot() })
}

// Group returns one group.
func (s *Service) Group(name string) (Group, bool) {
	return s.view(name, (*group).snapshot)
}

// Overview is Group without the description and the history, for those that poll.
func (s *Service) Overview(name string) (Group, bool) {
	return s.view(name, (*group).overview)
}

// States returns the lifecycle state of each instance that is in a group, by its id.
func (s *Service) States() map[string]types.LifecycleState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.MapValues(s.members, func(m *member, _ string) types.LifecycleState { return m.State })
}

func (s *Service) view(name string, view func(*group) Group) (Group, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g, ok := s.groups[name]; ok {
		return view(g), true
	}
	return Group{}, false
}

func (g *group) overview() Group {
	return Group{
		Name: g.name, MinSize: *g.config.MinSize, MaxSize: *g.config.MaxSize, DesiredCapacity: g.desired(),
		Template: reference(g.source().base()), Tags: g.tags(), Hooks: g.hooks, Refreshing: g.activeRefresh() != nil, LaunchError: g.launchError,
		Members:          lo.Map(g.members, func(m *member, _ int) Member { return m.Member }),
		ScheduledActions: lo.Map(g.actions, func(a *action, _ int) types.ScheduledUpdateGroupAction { return a.ScheduledUpdateGroupAction }),
		Suspended:        lo.Map(g.config.SuspendedProcesses, func(p types.SuspendedProcess, _ int) string { return *p.ProcessName }),
	}
}

func (g *group) snapshot() Group {
	snapshot := g.overview()
	snapshot.Description = g.describe(true)
	snapshot.Refreshes = g.refreshHistory()
	snapshot.Activities = lo.FromSlicePtr(g.activities)
	slices.Reverse(snapshot.Activities)
	return snapshot
}

func (g *group) now() time.Time {
	return g.service.now()
}

func (g *group) desired() int32 {
	return *g.config.DesiredCapacity
}

func (g *group) where(keep func(*member) bool) []*member {
	return lo.Filter(g.members, func(m *member, _ int) bool { return keep(m) })
}

func capacity(members []*member) int32 {
	return lo.SumBy(members, func(m *member) int32 { return m.weight })
}
