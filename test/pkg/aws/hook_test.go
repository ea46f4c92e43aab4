package aws_test

import (
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

const (
	launching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminating = "autoscaling:EC2_INSTANCE_TERMINATING"
)

// hook adds a hook with a heartbeat timeout of five minutes.
func (a *account) hook(name, transition, result string) {
	lo.Must(a.scaling.PutLifecycleHook(a.ctx, &assdk.PutLifecycleHookInput{
		AutoScalingGroupName: new("web"), LifecycleHookName: &name, LifecycleTransition: &transition, DefaultResult: lo.EmptyableToPtr(result), HeartbeatTimeout: n(300),
	}))
}

func (a *account) complete(hook, id, result string) string {
	return code(a.scaling.CompleteLifecycleAction(a.ctx, &assdk.CompleteLifecycleActionInput{
		AutoScalingGroupName: new("web"), LifecycleHookName: &hook, InstanceId: &id, LifecycleActionResult: &result,
	}))
}

func (a *account) heartbeat(hook, id string) string {
	return code(a.scaling.RecordLifecycleActionHeartbeat(a.ctx, &assdk.RecordLifecycleActionHeartbeatInput{AutoScalingGroupName: new("web"), LifecycleHookName: &hook, InstanceId: &id}))
}

func (a *account) joining() []string {
	return ids(a.group().In(astypes.LifecycleStatePendingWait))
}

func (a *account) draining() []string {
	return ids(a.group().In(astypes.LifecycleStateTerminatingWait))
}

func (a *account) running(id string) bool {
	a.Settle()
	return lo.Must(a.EC2.Instance(id)).Running()
}

func TestALaunchHook(t *testing.T) {
	for name, test := range map[string]struct {
		defaultResult string
		act           func(a *account, id string)
		survives      bool
	}{
		"continued":                {act: func(a *account, id string) { a.complete("join", id, "CONTINUE") }, survives: true},
		"abandoned":                {act: func(a *account, id string) { a.complete("join", id, "ABANDON") }},
		"timed out with no result": {act: func(a *account, _ string) { a.Advance(5 * time.Minute) }},
		"timed out with CONTINUE":  {"CONTINUE", func(a *account, _ string) { a.Advance(5 * time.Minute) }, true},
		"deleted, whatever its result": {"CONTINUE", func(a *account, _ string) {
			lo.Must(a.scaling.DeleteLifecycleHook(a.ctx, &assdk.DeleteLifecycleHookInput{AutoScalingGroupName: new("web"), LifecycleHookName: new("join")}))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			a.create(aws.GroupOptions{})
			a.hook("join", launching, test.defaultResult)
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(1)})).To(BeEmpty())
			id := a.joining()[0]
			test.act(a, id)
			a.Expect(a.running(id)).To(Equal(test.survives))
			a.Expect(a.joining()).ToNot(ContainElement(id))
			a.Expect(a.group().Members).To(HaveLen(1))
			a.Expect(a.complete("join", id, "CONTINUE")).To(Equal("ValidationError"))
		})
	}
}

func TestHeartbeatsHoldAnInstanceForAHundredTimeouts(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{Size: 1}).Members[0].ID
	a.hook("drain", terminating, "CONTINUE")
	a.Expect(a.terminate(id, false)).To(BeEmpty())
	a.Settle()
	began := a.Now()
	for range 200 {
		if a.heartbeat("drain", id) == "" {
			a.Advance(250 * time.Second)
		}
	}
	a.Expect(a.Now().Sub(began)).To(Equal(100 * 5 * time.Minute))
	a.Expect(a.running(id)).To(BeFalse())
}

func TestContinueWaitsForOtherHooksAndAbandonDoesNot(t *testing.T) {
	a := start(t)
	members := ids(a.create(aws.GroupOptions{Size: 2, MinSize: n(0)}).Members)
	a.hook("ours", terminating, "")
	a.hook("theirs", terminating, "")
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(0)})).To(BeEmpty())
	a.Expect(a.draining()).To(Equal(members))
	a.Expect(a.complete("ours", members[0], "CONTINUE")).To(BeEmpty())
	a.Expect(a.complete("ours", members[0], "CONTINUE")).To(Equal("ValidationError"))
	a.Expect(a.complete("ours", members[1], "ABANDON")).To(BeEmpty())
	a.Expect(a.draining()).To(Equal(members[:1]))
	a.Expect(a.running(members[1])).To(BeFalse())
}

func TestARetentionPolicyParksAnAbandonedInstance(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{Size: 1, Change: func(in *assdk.CreateAutoScalingGroupInput) {
		in.InstanceLifecyclePolicy = &astypes.InstanceLifecyclePolicy{RetentionTriggers: &astypes.RetentionTriggers{TerminateHookAbandon: astypes.RetentionActionRetain}}
	}}).Members[0].ID
	a.hook("drain", terminating, "ABANDON")
	a.Expect(a.terminate(id, false)).To(BeEmpty())
	a.Advance(time.Hour)
	a.Expect(ids(a.group().In(astypes.LifecycleStateTerminatingRetained))).To(ConsistOf(id))
}

func TestInvalidHooksAreRefused(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	for name, in := range map[string]assdk.PutLifecycleHookInput{
		"a dot in the name": {LifecycleHookName: new("a.b"), LifecycleTransition: new(launching)},
		"no transition":     {LifecycleHookName: new("a")},
		"a short timeout":   {LifecycleHookName: new("a"), LifecycleTransition: new(launching), HeartbeatTimeout: n(29)},
		"a long timeout":    {LifecycleHookName: new("a"), LifecycleTransition: new(launching), HeartbeatTimeout: n(7201)},
		"another result":    {LifecycleHookName: new("a"), LifecycleTransition: new(launching), DefaultResult: new("continue")},
	} {
		in.AutoScalingGroupName = new("web")
		a.Expect(code(a.scaling.PutLifecycleHook(a.ctx, &in))).To(Equal("ValidationError"), name)
	}
	a.Expect(a.group().Hooks).To(BeEmpty())
}
