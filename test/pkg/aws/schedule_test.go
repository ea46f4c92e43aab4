package aws_test

import (
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
)

func (a *account) schedule(name string, in assdk.PutScheduledUpdateGroupActionInput) string {
	in.AutoScalingGroupName, in.ScheduledActionName = new("web"), &name
	return code(a.scaling.PutScheduledUpdateGroupAction(a.ctx, &in))
}

func (a *account) startTimes() []string {
	actions := lo.Must(a.scaling.DescribeScheduledActions(a.ctx, &assdk.DescribeScheduledActionsInput{})).ScheduledUpdateGroupActions
	return lo.Map(actions, func(action astypes.ScheduledUpdateGroupAction, _ int) string {
		return action.StartTime.Format("Mon 15:04")
	})
}

func TestAOneOffActionFiresLateAndDisappears(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{MaxSize: 2})
	a.AutoScaling.Assume(autoscaling.Assumptions{ScheduleDelay: 2 * time.Minute})
	a.Expect(a.schedule("wake", assdk.PutScheduledUpdateGroupActionInput{StartTime: new(a.Now().Add(time.Hour)), MinSize: n(2)})).To(BeEmpty())
	a.Advance(61 * time.Minute)
	a.Expect(a.group().Members).To(BeEmpty())
	a.Advance(time.Minute)
	a.Expect(a.group().InService()).To(HaveLen(2))
	a.Expect(a.startTimes()).To(BeEmpty())
}

func TestARecurrenceFollowsItsTimeZone(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	a.Expect(a.schedule("wake", assdk.PutScheduledUpdateGroupActionInput{Recurrence: new("0 5 * * 6-7"), TimeZone: new("America/New_York"), DesiredCapacity: n(1)})).To(BeEmpty())
	a.Expect(a.startTimes()).To(ConsistOf("Sat 10:00"))
	a.Advance(24 * time.Hour)
	a.Expect(a.group().InService()).To(HaveLen(1))
	a.Expect(a.startTimes()).To(ConsistOf("Sun 09:00"))
}

func TestAStartTimeBesideARecurrenceFiresToo(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	a.Expect(a.schedule("wake", assdk.PutScheduledUpdateGroupActionInput{Recurrence: new("0 5 * * *"), StartTime: new(a.Now().Add(time.Minute)), DesiredCapacity: n(1)})).To(BeEmpty())
	a.Advance(time.Minute)
	a.Expect(a.group().InService()).To(HaveLen(1))
	a.Expect(a.startTimes()).To(ConsistOf("Sat 05:00"))
}

func TestMorningDoesNotCome(t *testing.T) {
	for name, sabotage := range map[string]func(*account){
		"scheduled actions were suspended": func(a *account) { a.suspend("ScheduledActions") },
		"the maximum was lowered":          func(a *account) { a.update(assdk.UpdateAutoScalingGroupInput{MaxSize: n(1)}) },
		"a launch hook abandons":           func(a *account) { a.hook("join", launching, "ABANDON") },
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			a.create(aws.GroupOptions{MaxSize: 2})
			a.Expect(a.schedule("wake", assdk.PutScheduledUpdateGroupActionInput{StartTime: new(a.Now().Add(time.Minute)), DesiredCapacity: n(2)})).To(BeEmpty())
			sabotage(a)
			a.Advance(time.Hour)
			a.resume()
			a.Advance(time.Hour)
			a.Expect(a.group().InService()).To(BeEmpty())
		})
	}
}

func TestInvalidActionsAreRefused(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	daily := assdk.PutScheduledUpdateGroupActionInput{Recurrence: new("0 5 * * *"), MinSize: n(1)}
	for name, in := range map[string]assdk.PutScheduledUpdateGroupActionInput{
		"no time":            {MinSize: n(1)},
		"the past":           {StartTime: new(a.Now().Add(-time.Second)), MinSize: n(1)},
		"no size":            {Recurrence: daily.Recurrence},
		"sizes out of order": {Recurrence: daily.Recurrence, MinSize: n(2), DesiredCapacity: n(1)},
		"six fields":         {Recurrence: new("0 0 5 * * *"), MinSize: n(1)},
		"a descriptor":       {Recurrence: new("@daily"), MinSize: n(1)},
		"an unknown zone":    {Recurrence: daily.Recurrence, TimeZone: new("Mars/Olympus"), MinSize: n(1)},
	} {
		a.Expect(a.schedule("wake", in)).To(Equal("ValidationError"), name)
	}
	a.Expect(a.schedule("wake", daily)).To(BeEmpty())
	a.Expect(a.schedule("wake", daily)).To(BeEmpty())
	a.Expect(a.schedule("other", daily)).To(Equal("AlreadyExists"))
	a.Expect(a.startTimes()).To(HaveLen(1))
}
