package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// Windows that leave no gap for this long are taken to leave none at all.
	openHorizon = 366 * day
	// closedHorizon is how far ahead the next opening is followed from one freeze into another.
	closedHorizon = searchYears * 366 * day
	// maxLookups bounds the work of following one window into the next: a week of one-minute windows.
	maxLookups = 7 * 24 * 60
)

// Calendar is a parsed Maintenance. The zero value is always open.
type Calendar struct {
	// windows has the longest first.
	windows []window
	freezes []freeze
}

type window struct {
	// recent is opens, for looking back no further than duration.
	opens, recent Cron
	duration      time.Duration
}

type freeze struct{ start, end time.Time }

// State is what a Calendar allows at one time.
type State struct {
	// Open says that work may start.
	Open bool
	// Frozen says that a freeze is the reason, or one reason, why it may not.
	Frozen bool
	// Until is when Open next changes, or zero if it never does. It may be early, and is never late within a year.
	// It is never past the year 9999.
	Until time.Time
}

// String reads well after "maintenance is".
func (s State) String() string {
	until := words.Time(s.Until)
	switch {
	case s.Open && s.Until.IsZero():
		return "open"
	case s.Open:
		return "open until " + until
	case s.Frozen && s.Until.Year() == kube.LastTime.Year():
		return "frozen until further notice"
	case s.Frozen:
		return "frozen, and next opens at " + until
	default:
		return "closed until " + until
	}
}

// NewCalendar parses maintenance, which may be nil. Errors name the entry at fault.
// With an error the calendar is not usable, and the caller should hold.
func NewCalendar(maintenance *v1alpha1.Maintenance) (Calendar, error) {
	var calendar Calendar
	if maintenance == nil {
		return calendar, nil
	}
	for i, spec := range maintenance.Windows {
		parsed, err := parseWindow(spec)
		if err != nil {
			return Calendar{}, fmt.Errorf("windows[%d]: %w", i, err)
		}
		calendar.windows = append(calendar.windows, parsed)
	}
	for i, spec := range maintenance.Freezes {
		parsed, err := parseFreeze(spec)
		if err != nil {
			return Calendar{}, fmt.Errorf("freezes[%d]: %w", i, err)
		}
		calendar.freezes = append(calendar.freezes, parsed)
	}
	slices.SortStableFunc(calendar.windows, func(a, b window) int { return cmp.Compare(b.duration, a.duration) })
	slices.SortFunc(calendar.freezes, func(a, b freeze) int { return a.start.Compare(b.start) })
	return calendar, nil
}

func parseWindow(spec v1alpha1.Window) (window, error) {
	opens, err := ParseCron(spec.Schedule, spec.TimeZone)
	if err != nil {
		return window{}, err
	}
	duration, err := spec.Duration.Parse()
	if err != nil {
		return window{}, err
	}
	if duration <= 0 {
		return window{}, fmt.Errorf("a duration of %q never opens the window; write one like 4h", spec.Duration)
	}
	return window{opens: opens, recent: opens.within(duration), duration: duration}, nil
}

func parseFreeze(spec v1alpha1.Freeze) (freeze, error) {
	start, err := spec.Start.Parse()
	if err != nil {
		return freeze{}, fmt.Errorf("start %w", err)
	}
	end, err := spec.End.Parse()
	if err != nil {
		return freeze{}, fmt.Errorf("end %w", err)
	}
	if !end.After(start) {
		return freeze{}, fmt.Errorf("end %q is not after start %q; check the years, or swap them", spec.End, spec.Start)
	}
	return freeze{start: start, end: end}, nil
}

// At returns the state of the calendar at a time. Windows and freezes include their start and exclude their end.
func (c Calendar) At(now time.Time) State {
	if c.Open(now) {
		return State{Open: true, Until: c.nextClosing(now)}
	}
	return State{Frozen: c.frozen(now), Until: c.nextOpening(now)}
}

// Open is the Open of At, without the work of following windows into one another to find their end.
func (c Calendar) Open(now time.Time) bool {
	return !c.frozen(now) && c.inWindow(now)
}

func (c Calendar) frozen(at time.Time) bool {
	return c.thaw(at).After(at)
}

func (c Calendar) inWindow(at time.Time) bool {
	return len(c.windows) == 0 || slices.ContainsFunc(c.windows, func(w window) bool { return w.lastEnd(at).After(at) })
}

// lastEnd is after the given time only if the window is open then.
func (w window) lastEnd(at time.Time) time.Time {
	return w.recent.Previous(at).Add(w.duration)
}

// thaw returns the first time, from the given one on, that no freeze covers.
func (c Calendar) thaw(at time.Time) time.Time {
	for _, f := range c.freezes {
		if !at.Before(f.start) && at.Before(f.end) {
			at = f.end
		}
	}
	return at
}

func (c Calendar) nextOpening(now time.Time) time.Time {
	at, walk := c.thaw(now), newWalk(c.windows)
	// Every round but the last passes a freeze, so this ends.
	for len(c.windows) > 0 && !walk.extend(at).After(at) {
		if at = c.thaw(walk.nextStart()); at.IsZero() || at.Sub(now) > closedHorizon {
			break
		}
	}
	return earlier(at, kube.LastTime)
}

func (c Calendar) nextClosing(now time.Time) time.Time {
	var nextFreeze time.Time
	if i := slices.IndexFunc(c.freezes, func(f freeze) bool { return f.start.After(now) }); i >= 0 {
		nextFreeze = c.freezes[i].start
	}
	if len(c.windows) == 0 {
		return nextFreeze
	}
	at, walk := now, newWalk(c.windows)
	for walk.lookups < maxLookups && (nextFreeze.IsZero() || at.Before(nextFreeze)) {
		end := walk.extend(at)
		if !end.After(at) {
			break
		}
		if at.Sub(now) > openHorizon {
			return nextFreeze
		}
		at = end
	}
	return earlier(at, nextFreeze)
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
