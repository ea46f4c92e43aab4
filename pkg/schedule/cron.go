// Package schedule answers when a cron expression fires and whether a maintenance calendar is open.
// It does no I/O: callers pass the time.
package schedule

import (
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const day = 24 * time.Hour

// Cron is a cron expression in a time zone. A time that daylight saving skips fires at the jump,
// and one that it repeats fires once, the first time.
//
// The library sees only wall-clock readings written as UTC, so that this rule is ours and holds in every zone.
type Cron struct {
	wallClock *cron.SpecSchedule
	zone      *time.Location
}

// ParseCron reads five cron fields, or @daily and its kin, in an IANA zone. An empty zone is UTC.
func ParseCron(expression, timeZone string) (Cron, error) {
	wallClock, err := parseExpression(expression)
	if err != nil {
		return Cron{}, err
	}
	zone, err := loadZone(timeZone)
	if err != nil {
		return Cron{}, err
	}
	// Every weekday comes in the end, and the search for a rare one is long.
	if namesDayOfMonth(expression) && wallClock.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Cron{}, fmt.Errorf("schedule %q never fires, because its months have no such day; use L for the last day of a month", expression)
	}
	return Cron{wallClock: wallClock, zone: zone}, nil
}

func namesDayOfMonth(expression string) bool {
	fields := strings.Fields(normalize(expression))
	return len(fields) == 5 && fields[2] != "*" && fields[2] != "?"
}

// Next returns the first firing strictly after the given time.
func (c Cron) Next(after time.Time) time.Time {
	// The library steps by seconds, so both searches start where its first step lands on a whole minute.
	shown := after.UTC().Add(c.offset(after)).Truncate(time.Minute)
	for wall := c.wallClock.Next(shown.Add(time.Minute - time.Second)); !wall.IsZero(); wall = c.wallClock.Next(wall) {
		if firing := c.instant(wall); firing.After(after) {
			return firing
		}
	}
	return time.Time{}
}

// Previous returns the last firing at or before the given time.
func (c Cron) Previous(atOrBefore time.Time) time.Time {
	// After clocks go back, they have already shown a later time than they show now.
	latestWall := atOrBefore.UTC().Add(max(c.offset(atOrBefore), c.offset(atOrBefore.Add(-day))))
	for wall := c.wallClock.Prev(latestWall.Truncate(time.Minute).Add(time.Second)); !wall.IsZero(); wall = c.wallClock.Prev(wall) {
		if firing := c.instant(wall); !firing.After(atOrBefore) {
			return firing
		}
	}
	return time.Time{}
}

// within returns a Cron that may give up on firings further away than a span. A rare one is costly to find.
func (c Cron) within(span time.Duration) Cron {
	limited := *c.wallClock
	limited.MaxSearchYears = min(searchYears, 2+int(span/(365*day)))
	return Cron{wallClock: &limited, zone: c.zone}
}

// instant returns the first moment at which the zone's clocks show wall, or jump over it.
func (c Cron) instant(wall time.Time) time.Time {
	before, after := c.offset(wall.Add(-day)), c.offset(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if candidate := wall.Add(-offset); c.offset(candidate) == offset {
			return candidate
		}
	}
	jump, _ := wall.Add(-before).In(c.zone).ZoneBounds()
	return jump.UTC()
}

func (c Cron) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
