package turndown

import (
	"errors"
	"fmt"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

const (
	// shortestDay is about what groups and then pools need to come back.
	shortestDay = 15 * time.Minute
	// firingsSearched covers more than a day of an expression that fires every minute.
	firingsSearched = 2000
	// lastYear leaves room for the transition after an override: the API server takes no time beyond the year 9999.
	lastYear = 9000
)

// Timetable says when a schedule wants to be asleep. It is a function of the time alone, so a controller that was
// down at a transition has nothing to replay.
type Timetable struct {
	sleep, wake schedule.Cron
	// overrides set sleep and wake aside. The first that has not ended decides.
	overrides []override
}

type override struct {
	asleep bool
	until  time.Time
}

// NewTimetable reads a spec's times, and refuses those that would never sleep or never properly wake.
func NewTimetable(spec v1alpha1.TurndownScheduleSpec, now time.Time) (Timetable, error) {
	var t Timetable
	var err error
	if _, err = schedule.ParseCron("@daily", spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("timeZone: %w", err)
	}
	if t.sleep, err = schedule.ParseCron(spec.Sleep, spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("sleep: %w", err)
	}
	if t.wake, err = schedule.ParseCron(spec.Wake, spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("wake: %w", err)
	}
	if spec.Override != nil {
		until, err := spec.Override.Until.Parse()
		if err != nil {
			return Timetable{}, fmt.Errorf("override.until: %w", err)
		}
		if until.Year() > lastYear {
			return Timetable{}, fmt.Errorf("override.until: it must be no later than the year %d; to stay awake for good, set dryRun", lastYear)
		}
		t.overrides = []override{{asleep: spec.Override.State == v1alpha1.TurndownStateAsleep, until: until.Truncate(time.Second)}}
	}
	return t, t.check(now)
}

func (t Timetable) check(now time.Time) error {
	sleeps := t.nextSleep(now)
	for range firingsSearched {
		if sleeps.IsZero() {
			return errors.New("it would never sleep, because wake fires whenever sleep does; give them different times")
		}
		wakes := t.wake.Next(sleeps)
		if sleeps = t.nextSleep(wakes); sleeps.Sub(wakes) >= shortestDay {
			return nil
		}
	}
	return fmt.Errorf(`it would never finish waking, because sleep always fires within %.0f minutes of wake; give each a minute and an hour, like "0 20 * * *"`,
		shortestDay.Minutes())
}

// Asleep reports whether the schedule wants to be asleep at a time. If sleep and wake fire together, wake wins.
func (t Timetable) Asleep(at time.Time) bool {
	if o, found := t.overrideAt(at); found {
		return o.asleep
	}
	return t.sleep.Previous(at).After(t.wake.Previous(at))
}

// Next returns the first time after the given one at which Asleep changes.
func (t Timetable) Next(after time.Time) time.Time {
	asleep, at := t.Asleep(after), after
	for !at.IsZero() && t.Asleep(at) == asleep {
		if o, found := t.overrideAt(at); found {
			at = o.until
		} else if asleep {
			at = t.wake.Next(at)
		} else {
			at = t.nextSleep(at)
		}
	}
	return at.UTC()
}

// awakeUntil returns the timetable with an override that wins over the one in the spec.
func (t Timetable) awakeUntil(until time.Time) Timetable {
	t.overrides = append([]override{{until: until}}, t.overrides...)
	return t
}

func (t Timetable) overrideAt(at time.Time) (override, bool) {
	for _, o := range t.overrides {
		if o.until.After(at) {
			return o, true
		}
	}
	return override{}, false
}

// nextSleep skips the firings that wake shares. It returns zero if it finds no other.
func (t Timetable) nextSleep(after time.Time) time.Time {
	for range firingsSearched {
		if after = t.sleep.Next(after); !t.wake.Previous(after).Equal(after) {
			return after
		}
	}
	return time.Time{}
}
