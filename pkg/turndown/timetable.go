package turndown

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

const (
	// shortestDay is about what groups and then pools need to come back.
	shortestDay = 15 * time.Minute
	// firingsSearched covers more than a day of an expression that fires every minute.
	firingsSearched = 2000
	// lastYear is the last in which anything is planned, and what comes later never comes. That leaves room for the
	// transition after it: the API server takes no time beyond the year 9999.
	lastYear = 9000

	causeOverride = "spec.override"
)

// Timetable says when a schedule wants to be asleep. It is a function of the time alone, so a controller that was
// down at a transition has nothing to replay.
type Timetable struct {
	zone *time.Location
	// onDemand is set if there is no sleep and wake. The schedule is then asleep outside its periods.
	onDemand    bool
	sleep, wake schedule.Cron
	// periods set sleep and wake aside. The first that covers a time decides.
	periods []Period
	// overridden counts the leading periods that win over a request to stay awake.
	overridden int
}

// Period is a stretch of time in one state.
type Period struct {
	State v1alpha1.TurndownState `json:"state"`
	// From is zero if it has begun, and Until if it never ends.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Cause names what sets sleep and wake aside, if anything does.
	Cause string `json:"cause,omitempty"`
}

func (p Period) endsAfter(at time.Time) bool { return p.Until.IsZero() || p.Until.After(at) }

func (p Period) covers(at time.Time) bool { return !p.From.After(at) && p.endsAfter(at) }

// planned returns zero, which is never, for a time that is too far off.
func planned(at time.Time) time.Time {
	return lo.Ternary(at.UTC().Year() > lastYear, time.Time{}, at.UTC().Truncate(time.Second))
}

// NewTimetable reads a spec's times, and refuses those that would never sleep or never properly wake.
func NewTimetable(spec v1alpha1.TurndownScheduleSpec, now time.Time) (Timetable, error) {
	t := Timetable{onDemand: spec.Sleep == "" && spec.Wake == ""}
	var err error
	if t.zone, err = schedule.Zone(spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("timeZone: %w", err)
	}
	if spec.Controller == v1alpha1.TurndownModeSleep && (t.onDemand || spec.KeepAwake != nil) {
		return Timetable{}, errors.New("with controller: Sleep nothing runs at night to read a request; set sleep and wake and remove keepAwake, or use KeepOneNode")
	}
	if t.periods, err = readExceptions(spec.Exceptions, t.zone); err != nil {
		return Timetable{}, err
	}
	if spec.Override != nil {
		override, err := readOverride(*spec.Override)
		if err != nil {
			return Timetable{}, fmt.Errorf("override.until: %w", err)
		}
		t = t.overriddenBy(override)
	}
	if t.onDemand {
		return t, nil
	}
	if t.sleep, err = schedule.ParseCron(spec.Sleep, spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("sleep: %w", err)
	}
	if t.wake, err = schedule.ParseCron(spec.Wake, spec.TimeZone); err != nil {
		return Timetable{}, fmt.Errorf("wake: %w", err)
	}
	return t, t.check(now)
}

func readOverride(override v1alpha1.TurndownOverride) (Period, error) {
	until, err := override.Until.Parse()
	if err == nil && until.Year() > lastYear && override.State == v1alpha1.TurndownStateAsleep {
		err = fmt.Errorf("an Asleep override must end no later than the year %d; to sleep for good, remove sleep and wake", lastYear)
	}
	// The zero time is long past, but as an end it would be never.
	return Period{State: override.State, Until: planned(lo.Latest(until, time.Unix(0, 0))), Cause: causeOverride}, err
}

// With returns the timetable as a status alters it: with its requests to stay awake, and its wake from AWS.
func (t Timetable) With(status v1alpha1.TurndownScheduleStatus) Timetable {
	requests := lo.Map(status.AwakeRequests, func(request v1alpha1.AwakeRequest, _ int) Period {
		return Period{State: v1alpha1.TurndownStateAwake, Until: request.Until.UTC(), Cause: "awake-until on " + requester(request)}
	})
	slices.SortStableFunc(requests, func(a, b Period) int { return b.Until.Compare(a.Until) })
	t.periods = slices.Concat(t.periods[:t.overridden], requests, t.periods[t.overridden:])
	if until := status.WokenEarlyUntil; until != nil {
		t = t.overriddenBy(Period{State: v1alpha1.TurndownStateAwake, Until: until.UTC(), Cause: "a wake from AWS"})
	}
	return t
}

func (t Timetable) overriddenBy(period Period) Timetable {
	t.periods, t.overridden = append([]Period{period}, t.periods...), t.overridden+1
	return t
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
	if period, found := t.periodAt(at); found {
		return period.State == v1alpha1.TurndownStateAsleep
	}
	return t.onDemand || t.sleep.Previous(at).After(t.wake.Previous(at))
}

// Next returns the first time after the given one at which Asleep changes, or zero if it never does.
func (t Timetable) Next(after time.Time) time.Time {
	asleep, at := t.Asleep(after), after
	for !at.IsZero() && t.Asleep(at) == asleep {
		var candidates []time.Time
		for _, period := range t.periods {
			candidates = append(candidates, period.From, period.Until)
		}
		if _, covered := t.periodAt(at); !covered && !t.onDemand {
			candidates = append(candidates, lo.Ternary(asleep, t.wake.Next, t.nextSleep)(at))
		}
		at = lo.Earliest(slices.DeleteFunc(candidates, func(candidate time.Time) bool { return !candidate.After(at) })...)
	}
	return at.UTC()
}

// Nights returns the sleeps that are under way at from, or that begin before until. The first begins no earlier than from.
func (t Timetable) Nights(from, until time.Time) []Period {
	var nights []Period
	if !t.Asleep(from) {
		from = t.Next(from)
	}
	for !from.IsZero() && from.Before(until) {
		night := Period{State: v1alpha1.TurndownStateAsleep, From: from.UTC(), Until: t.Next(from)}
		if nights = append(nights, night); night.Until.IsZero() {
			break
		}
		from = t.Next(night.Until)
	}
	return nights
}

// SetAside returns what sets sleep and wake aside between two times, the strongest first.
func (t Timetable) SetAside(from, until time.Time) []Period {
	return lo.Filter(t.periods, func(period Period, _ int) bool { return period.endsAfter(from) && period.From.Before(until) })
}

// Zone is the schedule's time zone.
func (t Timetable) Zone() *time.Location { return t.zone }

func (t Timetable) periodAt(at time.Time) (Period, bool) {
	return lo.Find(t.periods, func(period Period) bool { return period.covers(at) })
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
