package autoscaling

import (
	"cmp"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

type member struct {
	Member
	group               *group
	instanceType        string
	override            types.LaunchTemplateOverrides
	launchConfiguration *string
	weight              int32
	spot, unhealthy     bool
	// since is when it entered its state.
	since time.Time
	// activity is its launch, and later its termination.
	activity *types.Activity
	// waits are the hooks that hold it, by name.
	waits map[string]*wait
	// stale marks what the active refresh has to replace, and inBatch what it is replacing now.
	stale, inBatch bool
}

func (m *member) enter(state types.LifecycleState) {
	m.State, m.since, m.waits = state, m.group.now(), nil
	m.group.service.changes++
}

func (m *member) step() {
	m.checkHealth()
	switch m.State {
	case types.LifecycleStatePending:
		m.callHooks(transitionLaunching, types.LifecycleStatePendingWait, types.LifecycleStatePendingProceed)
	case types.LifecycleStateTerminating:
		m.callHooks(transitionTerminating, types.LifecycleStateTerminatingWait, types.LifecycleStateTerminatingProceed)
	case types.LifecycleStatePendingWait, types.LifecycleStateTerminatingWait:
		m.expireWaits()
	case types.LifecycleStatePendingProceed:
		m.enter(types.LifecycleStateInService)
		m.group.endActivity(m.activity, types.ScalingActivityStatusCodeSuccessful, "")
	case types.LifecycleStateTerminatingProceed:
		m.group.endActivity(m.activity, types.ScalingActivityStatusCodeSuccessful, "")
		m.remove()
	default:
	}
}

// checkHealth asks only EC2: an instance that runs and never joins the cluster is healthy.
func (m *member) checkHealth() {
	g := m.group
	if !m.Active() {
		return
	}
	if instance, _ := g.service.ec2.Instance(m.ID); !instance.Running() && !g.suspended(processHealthCheck) {
		m.unhealthy = true
	}
	if m.unhealthy && !g.suspended(processReplaceUnhealthy) && !g.suspended(processTerminate) {
		m.terminate("an instance was taken out of service in response to a health check")
	}
}

func (m *member) terminate(cause string) {
	m.group.endActivity(m.activity, types.ScalingActivityStatusCodeCancelled, "The launch did not finish: "+cause+".")
	m.activity = m.group.beginActivity("Terminating EC2 instance: "+m.ID, cause)
	m.enter(types.LifecycleStateTerminating)
}

func (m *member) remove() {
	g := m.group
	lo.Must0(g.service.ec2.Terminate(m.ID)) // EC2 never forgets an instance.
	m.enter(types.LifecycleStateTerminated)
	g.members, g.warm = lo.Without(g.members, m), lo.Without(g.warm, m)
	delete(g.service.members, m.ID)
}

// Terminate takes an instance out of its group, by way of the termination hooks.
func (s *Service) Terminate(instanceID string, decrement bool) error {
	return wire.Invoke(wire.Locked(&s.mu, s.terminateInstances), &sdk.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &instanceID, ShouldDecrementDesiredCapacity: &decrement,
	})
}

func (s *Service) terminateInstances(_ wire.Caller, in *sdk.TerminateInstanceInAutoScalingGroupInput) (*sdk.TerminateInstanceInAutoScalingGroupOutput, error) {
	members, err := s.toTerminate(in)
	if err != nil {
		return nil, err
	}
	if lo.FromPtr(in.ShouldDecrementDesiredCapacity) {
		counted := lo.Filter(members, func(m *member, _ int) bool { return m.Active() || (m.terminating() && s.assume.DecrementAgain) })
		if err := members[0].group.decrement(capacity(counted)); err != nil {
			return nil, err
		}
	}
	activities := lo.Map(members, func(m *member, _ int) types.Activity {
		if !m.terminating() || m.State == types.LifecycleStateTerminatingRetained {
			m.terminate("instance " + m.ID + " was taken out of service in response to a user request")
		}
		return *m.activity
	})
	if in.InstanceId != nil {
		return &sdk.TerminateInstanceInAutoScalingGroupOutput{Activity: &activities[0]}, nil
	}
	return &sdk.TerminateInstanceInAutoScalingGroupOutput{Activities: activities}, nil
}

func (s *Service) toTerminate(in *sdk.TerminateInstanceInAutoScalingGroupInput) ([]*member, error) {
	if (in.InstanceId == nil) == (len(in.InstanceIds) == 0) {
		return nil, invalid("Specify either InstanceId, or InstanceIds with AutoScalingGroupName")
	}
	if in.InstanceId != nil {
		m, err := s.findMember(*in.InstanceId)
		return []*member{m}, err
	}
	g, err := s.find(lo.FromPtr(in.AutoScalingGroupName))
	if err != nil {
		return nil, err
	}
	return g.named(in.InstanceIds, 100)
}

func (s *Service) findMember(id string) (*member, error) {
	if m, ok := s.members[id]; ok && m.State != types.LifecycleStateWarmedRunning {
		return m, nil
	}
	return nil, invalid("Instance Id not found - No managed instance found for instance ID: %s", id)
}

// named returns the members with the ids, which must be in one of the states if any are given.
func (g *group) named(ids []string, limit int, states ...types.LifecycleState) ([]*member, error) {
	if err := atMost("instance ids", ids, limit); err != nil {
		return nil, err
	}
	var members []*member
	for _, id := range lo.Uniq(ids) {
		m, err := g.service.findMember(id)
		if err != nil || m.group != g {
			return nil, invalid("The instance %s is not part of Auto Scaling group %s.", id, g.name)
		}
		if len(states) > 0 && !slices.Contains(states, m.State) {
			return nil, invalid("The instance %s is not in %v.", id, states)
		}
		members = append(members, m)
	}
	return members, nil
}

func (g *group) decrement(by int32) error {
	if g.desired()-by < *g.config.MinSize {
		return invalid("Currently, desiredSize equals minSize (%d). Terminating instance without replacement will violate group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.", *g.config.MinSize)
	}
	return g.resize(nil, nil, new(g.desired()-by))
}

func (s *Service) setHealth(_ wire.Caller, in *sdk.SetInstanceHealthInput) (*sdk.SetInstanceHealthOutput, error) {
	m, err := s.findMember(lo.FromPtr(in.InstanceId))
	if err != nil {
		return nil, err
	}
	status := lo.FromPtr(in.HealthStatus)
	if status != "Healthy" && status != "Unhealthy" {
		return nil, invalid("Valid instance health states are: [Healthy, Unhealthy].")
	}
	if !lo.FromPtrOr(in.ShouldRespectGracePeriod, true) || s.now().Sub(m.since) >= seconds(m.group.config.HealthCheckGracePeriod) {
		m.unhealthy = status == "Unhealthy"
	}
	return &sdk.SetInstanceHealthOutput{}, nil
}

func (g *group) setProtection(_ wire.Caller, in *sdk.SetInstanceProtectionInput) (*sdk.SetInstanceProtectionOutput, error) {
	members, err := g.named(in.InstanceIds, 50, types.LifecycleStateInService, types.LifecycleStateStandby)
	for _, m := range members {
		m.Protected = lo.FromPtr(in.ProtectedFromScaleIn)
	}
	return &sdk.SetInstanceProtectionOutput{}, err
}

func (g *group) enterStandby(_ wire.Caller, in *sdk.EnterStandbyInput) (*sdk.EnterStandbyOutput, error) {
	members, err := g.named(in.InstanceIds, 20, types.LifecycleStateInService)
	if err == nil && lo.FromPtr(in.ShouldDecrementDesiredCapacity) {
		err = g.decrement(capacity(members))
	}
	if err != nil {
		return nil, err
	}
	return &sdk.EnterStandbyOutput{Activities: lo.Map(members, func(m *member, _ int) types.Activity {
		m.enter(types.LifecycleStateStandby)
		return g.recordActivity("Moving EC2 instance to Standby: "+m.ID, "an instance was moved to standby in response to a user request", nil)
	})}, nil
}

func (g *group) exitStandby(_ wire.Caller, in *sdk.ExitStandbyInput) (*sdk.ExitStandbyOutput, error) {
	members, err := g.named(in.InstanceIds, 20, types.LifecycleStateStandby)
	if err = cmp.Or(err, g.resize(nil, nil, new(g.desired()+capacity(members)))); err != nil {
		return nil, err
	}
	return &sdk.ExitStandbyOutput{Activities: lo.Map(members, func(m *member, _ int) types.Activity {
		m.activity = g.beginActivity("Moving EC2 instance out of Standby: "+m.ID, "an instance was moved out of standby in response to a user request")
		m.enter(types.LifecycleStatePending)
		return *m.activity
	})}, nil
}
