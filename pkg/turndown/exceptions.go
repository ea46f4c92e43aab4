package turndown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

var oneDigitHour = regexp.MustCompile(`([T ])(\d:)`)

// readExceptions returns those that keep the schedule awake first, since they win.
func readExceptions(exceptions []v1alpha1.TurndownException, zone *time.Location) ([]Period, error) {
	var periods []Period
	for i, exception := range exceptions {
		from, _, err := readLocalTime(exception.From, zone)
		if err != nil {
			return nil, fmt.Errorf("exceptions[%d].from: %w", i, err)
		}
		_, to, err := readLocalTime(exception.To, zone)
		if err != nil {
			return nil, fmt.Errorf("exceptions[%d].to: %w", i, err)
		}
		if !to.After(from) {
			return nil, fmt.Errorf("exceptions[%d]: to %q is not after from %q; check the years, or swap them", i, exception.To, exception.From)
		}
		cause := fmt.Sprintf("exceptions[%d]", i)
		if reason := strings.Join(strings.Fields(exception.Reason), " "); reason != "" {
			cause += " (" + reason + ")"
		}
		if from.Year() <= lastYear && to.Unix() > 0 {
			periods = append(periods, Period{State: exception.State, From: planned(from), Until: planned(to), Cause: cause})
		}
	}
	asleep, awake := lo.FilterReject(periods, func(period Period, _ int) bool { return period.State == v1alpha1.TurndownStateAsleep })
	return slices.Concat(awake, asleep), nil
}

// readLocalTime returns the start and the end of a date, or a time twice.
func readLocalTime(value v1alpha1.LocalTime, zone *time.Location) (start, end time.Time, err error) {
	text := strings.Join(strings.Fields(strings.ToUpper(string(value))), " ")
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return schedule.Instant(day, zone), schedule.Instant(day.AddDate(0, 0, 1), zone), nil
	}
	text = oneDigitHour.ReplaceAllString(text, "${1}0$2")
	if at, err := apis.ParseTime(text); err == nil {
		return at, at, nil
	}
	wall, err := apis.ParseTime(text + "Z")
	if err != nil {
		return start, end, fmt.Errorf("%q is not on the calendar; write a date like 2026-12-24, or a time like 2026-12-24T20:00", value)
	}
	at := schedule.Instant(wall, zone)
	return at, at, nil
}
