package autoscaling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Scheduled actions name time zones that the host may lack.

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/robfig/cron/v3"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const maxActions = 125

// action is a scheduled action. Its StartTime is always when it next fires.
type action struct {
	types.ScheduledUpdateGroupAction
	// recurrence is nil for one that fires once.
	recurrence cron.Schedule
}

// fireActions runs what is due, in order. What falls due while the process is suspended is lost.
func (g *group) fireActions() {
	for len(g.actions) > 0 {
		a := slices.MinFunc(g.actions, func(a, b *action) int { return a.StartTime.Compare(*b.StartTime) })
		if g.now().Before(a.StartTime.Add(g.service.assume.ScheduleDelay)) {
			return
		}
		if !g.suspended(processScheduledActions) {
			g.recordActivity("Executing scheduled action "+*a.ScheduledActionName, "the scheduled action "+*a.ScheduledActionName+" was executed",
				g.resize(a.MinSize, a.MaxSize, a.DesiredCapacity))
		}
		if !a.scheduleAfter(*a.StartTime) {
			g.actions = lo.Without(g.actions, a)
		}
		g.service.changes++
	}
}

// scheduleAfter reports whether the action fires again. A time that daylight saving skips does not fire that day.
func (a *action) scheduleAfter(t time.Time) bool {
	if a.recurrence == nil {
		return false
	}
	next := a.recurrence.Next(t).UTC()
	a.StartTime, a.Time = &next, &next
	return !next.IsZero() && !next.After(lo.FromPtrOr(a.EndTime, next))
}

// putAction replaces an action of the same name as a whole.
func (g *group) putAction(_ wire.Caller, in *sdk.PutScheduledUpdateGroupActionInput) (*sdk.PutScheduledUpdateGroupActionOutput, error) {
	a, err := newAction(in, g.now())
	if err != nil {
		return nil, err
	}
	others := g.actionsOtherThan(*a.ScheduledActionName)
	if len(others) >= maxActions {
		return nil, wire.Errorf("LimitExceeded", "A group can have at most %d scheduled actions", maxActions)
	}
	if slices.ContainsFunc(others, func(other *action) bool { return other.StartTime.Equal(*a.StartTime) }) {
		return nil, wire.Errorf("AlreadyExists", "Scheduled action with this scheduled start time already exists")
	}
	a.ScheduledActionARN = new(wire.ARN("autoscaling",
		fmt.Sprintf("scheduledUpdateGroupAction:%s:autoScalingGroupName/%s:scheduledActionName/%s", wire.NewUUID(), g.name, *a.ScheduledActionName)))
	g.actions = append(others, a)
	return &sdk.PutScheduledUpdateGroupActionOutput{}, nil
}

func (g *group) actionsOtherThan(name string) []*action {
	return lo.Reject(g.actions, func(a *action, _ int) bool { return *a.ScheduledActionName == name })
}

func newAction(in *sdk.PutScheduledUpdateGroupActionInput, now time.Time) (*action, error) {
	if err := cmp.Or(wire.Refuse(in, "Time"), validateActionSizes(in), validateActionTimes(in, now)); err != nil {
		return nil, err
	}
	if name := lo.FromPtr(in.ScheduledActionName); name == "" || len(name) > 255 || strings.ContainsAny(name, ":/|") {
		return nil, invalid("The name of a scheduled action has 1 to 255 characters, and none of : / |")
	}
	a := &action{ScheduledUpdateGroupAction: wire.Convert[types.ScheduledUpdateGroupAction](in)}
	a.Time = a.StartTime
	if in.Recurrence == nil {
		return a, nil
	}
	var err error
	if a.recurrence, err = parseRecurrence(*in.Recurrence, lo.FromPtrOr(in.TimeZone, "UTC")); err != nil {
		return nil, err
	}
	// A StartTime beside a recurrence fires too, whether or not the recurrence names it.
	if in.StartTime == nil && !a.scheduleAfter(now) {
		return nil, invalid("Given recurrence string: %s never fires", *in.Recurrence)
	}
	return a, nil
}

func validateActionSizes(in *sdk.PutScheduledUpdateGroupActionInput) error {
	sizes := lo.FromSlicePtr(lo.Compact([]*int32{in.MinSize, in.DesiredCapacity, in.MaxSize}))
	switch {
	case len(sizes) == 0:
		return invalid("At least one of max size, min size, or desired capacity must be specified")
	case sizes[0] < 0 || !slices.IsSorted(sizes):
		return invalid("Desired capacity must be greater than or equal to min size and less than or equal to max size, and none may be negative")
	}
	return nil
}

func validateActionTimes(in *sdk.PutScheduledUpdateGroupActionInput, now time.Time) error {
	switch {
	case in.StartTime == nil && in.Recurrence == nil:
		return invalid("Scheduled start time must be specified for non-recurrent future scheduled action")
	case in.StartTime != nil && !in.StartTime.After(now):
		return invalid("Given start time is in the past")
	case in.EndTime != nil && !in.EndTime.After(lo.FromPtrOr(in.StartTime, now)):
		return invalid("Given end time is not after the start time")
	}
	return nil
}

// parseRecurrence accepts a crontab's five fields, and none of the library's extensions.
func parseRecurrence(recurrence, zone string) (cron.Schedule, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return nil, invalid("The time zone '%s' is not valid", zone)
	}
	malformed := invalid("Given recurrence string: %s is invalid", recurrence)
	fields := strings.Fields(recurrence)
	if len(fields) != 5 || strings.ContainsAny(recurrence, "@?=") {
		return nil, malformed
	}
	// A crontab may write Sunday as 7, which the library does not know.
	fields[4] = strings.NewReplacer("-7", "-6,0", "7", "0").Replace(fields[4])
	schedule, err := cron.ParseStandard("CRON_TZ=" + location.String() + " " + strings.Join(fields, " "))
	if err != nil {
		return nil, malformed
	}
	return schedule, nil
}

func (g *group) deleteAction(_ wire.Caller, in *sdk.DeleteScheduledActionInput) (*sdk.DeleteScheduledActionOutput, error) {
	others := g.actionsOtherThan(lo.FromPtr(in.ScheduledActionName))
	if len(others) == len(g.actions) {
		return nil, invalid("Scheduled Update Group Action name not found - no such action: %s", lo.FromPtr(in.ScheduledActionName))
	}
	g.actions = others
	return &sdk.DeleteScheduledActionOutput{}, nil
}

func (s *Service) describeActions(caller wire.Caller, in *sdk.DescribeScheduledActionsInput) (*sdk.DescribeScheduledActionsOutput, error) {
	groups, err := s.findOrAll(in.AutoScalingGroupName)
	if err = cmp.Or(err, atMost("action names", in.ScheduledActionNames, 50)); err != nil {
		return nil, err
	}
	actions := lo.FlatMap(groups, func(g *group, _ int) []*action { return g.actions })
	found := lo.FilterMap(actions, func(a *action, _ int) (types.ScheduledUpdateGroupAction, bool) {
		if len(in.ScheduledActionNames) > 0 {
			return a.ScheduledUpdateGroupAction, slices.Contains(in.ScheduledActionNames, *a.ScheduledActionName)
		}
		start := *a.StartTime
		return a.ScheduledUpdateGroupAction, !start.Before(lo.FromPtr(in.StartTime)) && !start.After(lo.FromPtrOr(in.EndTime, start))
	})
	page, next, err := wire.Page(caller, paging(100), found, in.MaxRecords, in.NextToken)
	return &sdk.DescribeScheduledActionsOutput{ScheduledUpdateGroupActions: page, NextToken: next}, err
}
