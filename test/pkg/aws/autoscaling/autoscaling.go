// Package autoscaling simulates Auto Scaling groups, with their lifecycle hooks, instance refreshes and scheduled actions.
//
// A call only records what was asked for. Groups act on it in Step, one transition at a time.
package autoscaling

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// Assumptions settles what AWS does not document. Code that is safe in AWS works under every combination.
type Assumptions struct {
	// OverlapDrains lets a refresh start its next batch while the last one still waits in a termination hook.
	OverlapDrains bool
	// RoundSurgeUp rounds MaxHealthyPercentage up to whole instances, instead of down.
	RoundSurgeUp bool
	// CheckLaunchOnResize asks for the permission to launch in every UpdateAutoScalingGroup, even one of sizes alone.
	CheckLaunchOnResize bool
	// DecrementAgain lowers the desired capacity each time that it is asked to for an instance that is already terminating.
	DecrementAgain bool
	// ScheduleDelay is how late scheduled actions fire. AWS allows itself two minutes.
	ScheduleDelay time.Duration
}

// Service holds the groups.
type Service struct {
	now func() time.Time
	ec2 *ec2.Service

	mu                   sync.Mutex
	assume               Assumptions
	groups               map[string]*group
	members              map[string]*member
	launchConfigurations map[string]ec2types.ResponseLaunchTemplateData
	// changes counts transitions, so that Step can tell whether it made any.
	changes int
}

// New returns a service without groups.
func New(now func() time.Time, compute *ec2.Service) *Service {
	return &Service{
		now: now, ec2: compute, groups: map[string]*group{}, members: map[string]*member{},
		launchConfigurations: map[string]ec2types.ResponseLaunchTemplateData{},
	}
}

// API returns the service's operations.
func (s *Service) API() wire.API {
	return wire.API{Name: "autoscaling", Protocol: wire.Query(), Access: s.access, Operations: map[string]wire.Operation{
		"CreateLaunchConfiguration":           wire.Locked(&s.mu, s.createLaunchConfiguration),
		"CreateAutoScalingGroup":              wire.Locked(&s.mu, s.createGroup),
		"UpdateAutoScalingGroup":              onGroup(s, (*group).update),
		"DeleteAutoScalingGroup":              onGroup(s, (*group).delete),
		"SetDesiredCapacity":                  onGroup(s, (*group).setDesiredCapacity),
		"SuspendProcesses":                    onGroup(s, (*group).suspendProcesses),
		"ResumeProcesses":                     onGroup(s, (*group).resumeProcesses),
		"CreateOrUpdateTags":                  wire.Locked(&s.mu, s.putTags),
		"DeleteTags":                          wire.Locked(&s.mu, s.deleteTags),
		"DescribeAutoScalingGroups":           wire.Locked(&s.mu, s.describeGroups),
		"DescribeAutoScalingInstances":        wire.Locked(&s.mu, s.describeInstances),
		"DescribeScalingActivities":           wire.Locked(&s.mu, s.describeActivities),
		"TerminateInstanceInAutoScalingGroup": wire.Locked(&s.mu, s.terminateInstances),
		"SetInstanceHealth":                   wire.Locked(&s.mu, s.setHealth),
		"SetInstanceProtection":               onGroup(s, (*group).setProtection),
		"EnterStandby":                        onGroup(s, (*group).enterStandby),
		"ExitStandby":                         onGroup(s, (*group).exitStandby),
		"PutLifecycleHook":                    onGroup(s, (*group).putHook),
		"DeleteLifecycleHook":                 onGroup(s, (*group).deleteHook),
		"DescribeLifecycleHooks":              onGroup(s, (*group).describeHooks),
		"CompleteLifecycleAction":             onGroup(s, (*group).completeAction),
		"RecordLifecycleActionHeartbeat":      onGroup(s, (*group).recordHeartbeat),
		"StartInstanceRefresh":                onGroup(s, (*group).startRefresh),
		"CancelInstanceRefresh":               onGroup(s, (*group).cancelRefresh),
		"RollbackInstanceRefresh":             onGroup(s, (*group).rollbackRefresh),
		"DescribeInstanceRefreshes":           onGroup(s, (*group).describeRefreshes),
		"PutScheduledUpdateGroupAction":       onGroup(s, (*group).putAction),
		"DeleteScheduledAction":               onGroup(s, (*group).deleteAction),
		"DescribeScheduledActions":            wire.Locked(&s.mu, s.describeActions),
		"PutWarmPool":                         onGroup(s, (*group).putWarmPool),
		"DescribeWarmPool":                    onGroup(s, (*group).describeWarmPool),
	}}
}

// Assume replaces the assumptions.
func (s *Service) Assume(assumptions Assumptions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assume = assumptions
}

// Step moves every group one transition on, and reports whether any moved.
func (s *Service) Step() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.changes
	for _, g := range s.groups {
		g.fireActions()
		for _, m := range slices.Clone(g.members) {
			m.step()
		}
		if r := g.activeRefresh(); r != nil {
			r.step()
		}
		g.scale()
		g.fillWarmPool()
	}
	return s.changes != before
}

// onGroup makes an operation of a method of the group that the input names.
func onGroup[I, O any](s *Service, handler func(*group, wire.Caller, *I) (*O, error)) wire.Operation {
	return wire.Locked(&s.mu, func(caller wire.Caller, in *I) (*O, error) {
		g, err := s.find(wire.Text(in, "AutoScalingGroupName"))
		if err != nil {
			return nil, err
		}
		return handler(g, caller, in)
	})
}

func (s *Service) find(name string) (*group, error) {
	if g, ok := s.groups[name]; ok {
		return g, nil
	}
	return nil, invalid("AutoScalingGroup name not found - AutoScalingGroup %s not found", name)
}

// findOrAll returns the named group, or every group without a name.
func (s *Service) findOrAll(name *string) ([]*group, error) {
	if name == nil {
		return s.sorted(), nil
	}
	g, err := s.find(*name)
	return []*group{g}, err
}

func (s *Service) sorted() []*group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *group) int { return cmp.Compare(a.name, b.name) })
}

// access names the group that a write changes. Reads cannot be limited to a resource.
func (s *Service) access(input any) ([]wire.Access, error) {
	if wire.IsRead(input) {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var accesses []wire.Access
	for _, name := range s.groupsChangedBy(input) {
		g, ok := s.groups[name]
		if !ok {
			accesses = append(accesses, wire.Access{Resource: groupARN("*", name)})
			continue
		}
		if operator := g.config.Operator; operator != nil {
			return nil, invalid("The Auto Scaling group %s is managed by %s, and only its operator can change it.", name, lo.FromPtr(operator.Principal))
		}
		accesses = append(accesses, wire.Access{Resource: *g.config.AutoScalingGroupARN, ResourceTags: g.tags()})
	}
	return accesses, nil
}

func (s *Service) groupsChangedBy(input any) []string {
	resource := func(tag types.Tag, _ int) string { return lo.FromPtr(tag.ResourceId) }
	switch in := input.(type) {
	case *sdk.CreateOrUpdateTagsInput:
		return lo.Map(in.Tags, resource)
	case *sdk.DeleteTagsInput:
		return lo.Map(in.Tags, resource)
	}
	if m, ok := s.members[wire.Text(input, "InstanceId")]; ok {
		return []string{m.group.name}
	}
	return []string{wire.Text(input, "AutoScalingGroupName")}
}

func groupARN(id, name string) string {
	return wire.ARN("autoscaling", "autoScalingGroup:"+id+":autoScalingGroupName/"+name)
}

func invalid(format string, args ...any) error {
	return wire.Errorf("ValidationError", format, args...)
}

// within refuses a number that is set and out of range.
func within(name string, value *int32, lowest, highest int32) error {
	if value != nil && (*value < lowest || *value > highest) {
		return invalid("Value '%d' at '%s' failed to satisfy constraint: Member must have value from %d to %d", *value, name, lowest, highest)
	}
	return nil
}

func atMost(name string, values []string, limit int) error {
	if len(values) > limit {
		return invalid("The number of %s that may be passed in is limited to %d", name, limit)
	}
	return nil
}

func paging(maximum int32) wire.Paging {
	return wire.Paging{Min: 1, Max: maximum, Default: 50, SizeCode: "ValidationError", TokenCode: "InvalidNextToken"}
}

// among reports whether a list that selects everything when empty selects the value.
func among(selected []string, value string) bool {
	return len(selected) == 0 || slices.Contains(selected, value)
}

func seconds(n *int32) time.Duration {
	return time.Duration(lo.FromPtr(n)) * time.Second
}
