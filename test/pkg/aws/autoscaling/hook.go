package autoscaling

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const (
	transitionLaunching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	transitionTerminating = "autoscaling:EC2_INSTANCE_TERMINATING"
	resultContinue        = "CONTINUE"
	resultAbandon         = "ABANDON"

	maxHooks         = 50
	maxGlobalTimeout = 48 * 60 * 60
)

var hookName = regexp.MustCompile(`^[A-Za-z0-9\-_/]{1,255}$`)

// wait is one hook's hold on an instance. It keeps the settings that the hook had when it began.
type wait struct {
	hook      types.LifecycleHook
	heartbeat time.Time
}

// Continue releases an instance from a hook.
func (s *Service) Continue(groupName, hook, instanceID string) error {
	return wire.Invoke(onGroup(s, (*group).completeAction), &sdk.CompleteLifecycleActionInput{
		AutoScalingGroupName: &groupName, LifecycleHookName: &hook, InstanceId: &instanceID, LifecycleActionResult: new(resultContinue),
	})
}

// callHooks holds the instance for the hooks that exist now. One that is added later does not hold it.
func (m *member) callHooks(transition string, waiting, proceeding types.LifecycleState) {
	hooks := lo.Filter(m.group.hooks, func(h types.LifecycleHook, _ int) bool { return *h.LifecycleTransition == transition })
	if len(hooks) == 0 {
		m.enter(proceeding)
		return
	}
	m.enter(waiting)
	m.activity.StatusCode = types.ScalingActivityStatusCodeMidLifecycleAction
	m.waits = lo.SliceToMap(hooks, func(h types.LifecycleHook) (string, *wait) { return *h.LifecycleHookName, &wait{h, m.since} })
}

func (m *member) expireWaits() {
	now := m.group.now()
	for _, name := range slices.Sorted(maps.Keys(m.waits)) {
		w, ok := m.waits[name]
		if ok && (now.Sub(w.heartbeat) >= seconds(w.hook.HeartbeatTimeout) || now.Sub(m.since) >= seconds(w.hook.GlobalTimeout)) {
			m.release(name, *w.hook.DefaultResult)
		}
	}
}

// release ends one hook's hold. CONTINUE leaves the other hooks theirs, and ABANDON ends them all.
func (m *member) release(hook, result string) {
	delete(m.waits, hook)
	triggers := lo.FromPtr(lo.FromPtr(m.group.config.InstanceLifecyclePolicy).RetentionTriggers)
	switch {
	case result == resultContinue && len(m.waits) > 0:
	case result == resultContinue && m.launching():
		m.enter(types.LifecycleStatePendingProceed)
	case m.launching():
		m.terminate("an instance was taken out of service because its launch lifecycle action was abandoned")
	case result == resultAbandon && triggers.TerminateHookAbandon == types.RetentionActionRetain:
		m.enter(types.LifecycleStateTerminatingRetained)
	default:
		m.enter(types.LifecycleStateTerminatingProceed)
	}
}

func (g *group) putHook(_ wire.Caller, in *sdk.PutLifecycleHookInput) (*sdk.PutLifecycleHookOutput, error) {
	hook := types.LifecycleHook{DefaultResult: new(resultAbandon), HeartbeatTimeout: new(int32(3600))}
	existing, others := g.splitHooks(lo.FromPtr(in.LifecycleHookName))
	hook = wire.Overlay(lo.FirstOr(existing, hook), wire.Convert[types.LifecycleHook](in))
	if err := validateHook(hook); err != nil {
		return nil, err
	}
	if len(others) >= maxHooks {
		return nil, wire.Errorf("LimitExceeded", "A group can have at most %d lifecycle hooks", maxHooks)
	}
	hook.AutoScalingGroupName, hook.GlobalTimeout = &g.name, new(min(100**hook.HeartbeatTimeout, maxGlobalTimeout))
	g.hooks = append(others, hook)
	return &sdk.PutLifecycleHookOutput{}, nil
}

func (g *group) splitHooks(name string) (named, others []types.LifecycleHook) {
	return lo.FilterReject(g.hooks, func(h types.LifecycleHook, _ int) bool { return *h.LifecycleHookName == name })
}

func validateHook(hook types.LifecycleHook) error {
	switch transition := lo.FromPtr(hook.LifecycleTransition); {
	case !hookName.MatchString(lo.FromPtr(hook.LifecycleHookName)):
		return invalid("Value '%s' at 'lifecycleHookName' failed to satisfy constraint: Member must satisfy regular expression pattern: %s", lo.FromPtr(hook.LifecycleHookName), hookName)
	case transition != transitionLaunching && transition != transitionTerminating:
		return invalid("'LifecycleTransition' must be one of: %s, %s", transitionLaunching, transitionTerminating)
	case lo.FromPtr(hook.NotificationTargetARN) != "" && hook.RoleARN == nil:
		return invalid("'RoleARN' parameter required when 'NotificationTargetARN' is specified")
	case hook.NotificationMetadata != nil && (*hook.NotificationMetadata == "" || len(*hook.NotificationMetadata) > 4000):
		return invalid("Value at 'notificationMetadata' failed to satisfy constraint: Member must have length from 1 to 4000")
	}
	return cmp.Or(validateResult(hook.DefaultResult), within("heartbeatTimeout", hook.HeartbeatTimeout, 30, 7200))
}

func validateResult(result *string) error {
	if value := lo.FromPtr(result); value != resultContinue && value != resultAbandon {
		return invalid("The result '%s' must be one of: %s, %s", value, resultContinue, resultAbandon)
	}
	return nil
}

func (g *group) deleteHook(_ wire.Caller, in *sdk.DeleteLifecycleHookInput) (*sdk.DeleteLifecycleHookOutput, error) {
	name := lo.FromPtr(in.LifecycleHookName)
	existing, others := g.splitHooks(name)
	if len(existing) == 0 {
		return nil, invalid("No Lifecycle Hook found with name '%s' for group '%s'", name, g.name)
	}
	g.hooks = others
	for _, m := range g.where(func(m *member) bool { return m.waits[name] != nil }) {
		m.release(name, lo.Ternary(m.launching(), resultAbandon, resultContinue))
	}
	return &sdk.DeleteLifecycleHookOutput{}, nil
}

func (g *group) describeHooks(_ wire.Caller, in *sdk.DescribeLifecycleHooksInput) (*sdk.DescribeLifecycleHooksOutput, error) {
	hooks := lo.Filter(g.hooks, func(h types.LifecycleHook, _ int) bool { return among(in.LifecycleHookNames, *h.LifecycleHookName) })
	return &sdk.DescribeLifecycleHooksOutput{LifecycleHooks: hooks}, atMost("hook names", in.LifecycleHookNames, maxHooks)
}

func (g *group) completeAction(_ wire.Caller, in *sdk.CompleteLifecycleActionInput) (*sdk.CompleteLifecycleActionOutput, error) {
	m, err := g.held(in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
	if err = cmp.Or(validateResult(in.LifecycleActionResult), err); err != nil {
		return nil, err
	}
	m.release(*in.LifecycleHookName, *in.LifecycleActionResult)
	return &sdk.CompleteLifecycleActionOutput{}, nil
}

func (g *group) recordHeartbeat(_ wire.Caller, in *sdk.RecordLifecycleActionHeartbeatInput) (*sdk.RecordLifecycleActionHeartbeatOutput, error) {
	m, err := g.held(in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
	if err != nil {
		return nil, err
	}
	m.waits[*in.LifecycleHookName].heartbeat = g.now()
	return &sdk.RecordLifecycleActionHeartbeatOutput{}, nil
}

// held returns the instance that a hook holds. No token is valid, since no notification is sent that would carry one.
func (g *group) held(hook, instanceID, token *string) (*member, error) {
	if token != nil {
		return nil, invalid("No active Lifecycle Action found with token %s", *token)
	}
	m, ok := g.service.members[lo.FromPtr(instanceID)]
	if !ok || m.group != g || m.waits[lo.FromPtr(hook)] == nil {
		return nil, invalid("No active Lifecycle Action found with instance ID %s", lo.FromPtr(instanceID))
	}
	return m, nil
}
