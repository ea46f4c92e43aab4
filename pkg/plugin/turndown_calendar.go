package plugin

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

const maxCalendarDays = 366

// calendar is the coming nights of one schedule.
type calendar struct {
	Schedule string `json:"schedule"`
	TimeZone string `json:"timeZone"`
	// Problem says why the nights may not come.
	Problem string            `json:"problem,omitempty"`
	Nights  []turndown.Period `json:"nights"`
	// SetAside is what sets sleep and wake aside, the strongest first.
	SetAside []turndown.Period `json:"setAside,omitempty"`

	zone *time.Location
}

func newCalendarCommand(s *session) *cobra.Command {
	var days int
	command := &cobra.Command{
		Use:   "calendar [SCHEDULE]",
		Short: "List the coming nights, with exceptions, overrides and requests to stay awake",
		Args:  cobra.MaximumNArgs(1),

		ValidArgsFunction: s.completeNames(func() client.ObjectList { return &v1alpha1.TurndownScheduleList{} }),
	}
	command.Flags().IntVar(&days, "days", 14, "How many days to look ahead")
	format := addOutputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if days < 1 || days > maxCalendarDays {
			return fmt.Errorf("--days must be from 1 to %d", maxCalendarDays)
		}
		kubeClient, err := s.connect()
		if err != nil {
			return err
		}
		schedules, err := findSchedules(command.Context(), kubeClient, lo.FirstOrEmpty(args))
		if err != nil {
			return err
		}
		now := s.clock.Now().Truncate(time.Second)
		calendars := lo.Map(schedules, func(schedule *v1alpha1.TurndownSchedule, _ int) calendar { return newCalendar(schedule, now, days) })
		return writeAs(s.Out, *format, calendars, func(out io.Writer, calendars []calendar) { writeCalendars(out, calendars, now, days) })
	}
	return command
}

func newCalendar(schedule *v1alpha1.TurndownSchedule, now time.Time, days int) calendar {
	c := calendar{Schedule: schedule.Name, TimeZone: schedule.Spec.TimeZone, Nights: []turndown.Period{}}
	timetable, err := timetableOf(schedule, now)
	if err != nil {
		c.Problem = err.Error()
		return c
	}
	until := now.AddDate(0, 0, days)
	c.zone, c.TimeZone = timetable.Zone(), timetable.Zone().String()
	c.Nights, c.SetAside = append(c.Nights, timetable.Nights(now, until)...), timetable.SetAside(now, until)
	if ready := schedule.StatusConditions(status.WithObservedOnly()).Get(status.ConditionReady); ready.IsFalse() {
		c.Problem = fmt.Sprintf("it is not Ready (%s): %s", ready.Reason, ready.Message)
	} else if schedule.Spec.DryRun {
		c.Problem = "spec.dryRun is set, so nothing sleeps"
	}
	return c
}

func writeCalendars(out io.Writer, calendars []calendar, now time.Time, days int) {
	if len(calendars) == 0 {
		fmt.Fprintln(out, "There are no TurndownSchedules.")
	}
	for i, c := range calendars {
		fmt.Fprintf(out, "%sturndownschedule/%s has %s in the next %s\n", lo.Ternary(i > 0, "\n", ""), c.Schedule, words.Count(len(c.Nights), "night"), words.Count(days, "day"))
		if c.Problem != "" {
			fmt.Fprintln(out, "warning:", printable(c.Problem))
		}
		local := func(at time.Time) string { return at.In(c.zone).Format("Mon 2006-01-02 15:04 MST") }
		span := func(period turndown.Period) []string {
			return []string{lo.Ternary(period.From.After(now), local(period.From), "now"), lo.Ternary(period.Until.IsZero(), "further notice", local(period.Until))}
		}
		writeSection(out, "\n", "SLEEPS WAKES LENGTH", c.Nights, func(night turndown.Period) []string { return append(span(night), lengthOf(night)) })
		writeSection(out, "\n", "FROM UNTIL STATE CAUSE", c.SetAside, func(period turndown.Period) []string {
			return append(span(period), string(period.State), period.Cause)
		})
	}
}

// lengthOf counts seconds, since a Duration cannot hold three centuries.
func lengthOf(night turndown.Period) string {
	if night.Until.IsZero() {
		return ""
	}
	minutes := (night.Until.Unix() - night.From.Unix() + 59) / 60
	part := func(n int64, unit string) string { return lo.Ternary(n == 0, "", fmt.Sprint(n, unit)) }
	return strings.Join([]string{part(minutes/(24*60), "d"), part(minutes/60%24, "h"), part(minutes%60, "m")}, "")
}
