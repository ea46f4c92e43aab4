package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

func TestCalendar(t *testing.T) {
	saturdays := []v1alpha1.Window{{Schedule: "0 2 * * SAT", Duration: "4h", TimeZone: "Europe/Berlin"}}
	holidays := []v1alpha1.Freeze{{Start: "2026-12-20T00:00:00Z", End: "2027-01-04T00:00:00Z"}}
	forGood := []v1alpha1.Freeze{{Start: "2026-12-20T00:00:00Z", End: "9999-12-31T23:59:59Z"}}
	for name, test := range map[string]struct {
		maintenance *v1alpha1.Maintenance
		now, want   string
	}{
		"none":               {nil, "2026-12-12T00:00:00Z", "open"},
		"before a window":    {&v1alpha1.Maintenance{Windows: saturdays}, "2026-12-12T00:59:59Z", "closed until 2026-12-12T01:00:00Z"},
		"at its start":       {&v1alpha1.Maintenance{Windows: saturdays}, "2026-12-12T01:00:00Z", "open until 2026-12-12T05:00:00Z"},
		"at its end":         {&v1alpha1.Maintenance{Windows: saturdays}, "2026-12-12T05:00:00Z", "closed until 2026-12-19T01:00:00Z"},
		"before a freeze":    {&v1alpha1.Maintenance{Freezes: holidays}, "2026-12-12T00:00:00Z", "open until 2026-12-20T00:00:00Z"},
		"a freeze wins":      {&v1alpha1.Maintenance{Windows: saturdays, Freezes: holidays}, "2026-12-26T02:00:00Z", "frozen, and next opens at 2027-01-09T01:00:00Z"},
		"frozen for good":    {&v1alpha1.Maintenance{Windows: saturdays, Freezes: forGood}, "2026-12-26T02:00:00Z", "frozen until further notice"},
		"closed for good":    {&v1alpha1.Maintenance{Windows: saturdays, Freezes: forGood}, "2026-12-19T12:00:00Z", "closed until 9999-12-31T23:59:59Z"},
		"a window of years":  {&v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "0 0 * FEB MON#5", Duration: "4000d"}}}, "2026-12-12T00:00:00Z", "open until 2027-02-11T00:00:00Z"},
		"windows never part": {&v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "@daily", Duration: "1d"}}}, "2026-12-12T00:00:00Z", "open"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(lo.Must(schedule.NewCalendar(test.maintenance)).At(at(test.now)).String()).To(Equal(test.want))
		})
	}
}

func FuzzCalendar(f *testing.F) {
	f.Add("0 2 * * SAT", "4h", "0 0 29 2 *", "400d", "2026-12-20T00:00:00Z", "9999-12-31T23:59:59-08:00")
	f.Add("*/2 * * * *", "1m", "1-59/2 1-23 * * *", "61s", "1798682400", "2027-01-04 00:00Z")
	f.Fuzz(func(t *testing.T, first, firstLasts, second, secondLasts, start, end string) {
		calendar, err := schedule.NewCalendar(&v1alpha1.Maintenance{
			Windows: []v1alpha1.Window{
				{Schedule: first, Duration: v1alpha1.Duration(firstLasts), TimeZone: "Europe/Berlin"}, {Schedule: second, Duration: v1alpha1.Duration(secondLasts)},
			},
			Freezes: []v1alpha1.Freeze{{Start: v1alpha1.Time(start), End: v1alpha1.Time(end)}},
		})
		if err != nil {
			return
		}
		g, now := NewWithT(t), at("2026-12-26T02:00:00Z")
		state := calendar.At(now)
		if state.Open && state.Until.IsZero() {
			state.Until = now.AddDate(1, 0, 0)
		}
		g.Expect(state.Until).To(BeTemporally(">", now))
		g.Expect(state.Until.Year()).To(BeNumerically("<=", 9999))
		for _, before := range []time.Time{now, now.Add(state.Until.Sub(now) / 2), state.Until.Add(-time.Nanosecond)} {
			g.Expect(calendar.Open(before)).To(Equal(state.Open), "%s at %s", state, before)
		}
	})
}

func TestInvalidCalendarNamesTheEntry(t *testing.T) {
	good := v1alpha1.Window{Schedule: "@daily", Duration: "1h"}
	for message, maintenance := range map[string]v1alpha1.Maintenance{
		`windows[1]: schedule "nightly" has 1 fields`:    {Windows: []v1alpha1.Window{good, {Schedule: "nightly", Duration: "1h"}}},
		`windows[0]: a duration of "0s" never opens`:     {Windows: []v1alpha1.Window{{Schedule: "@daily", Duration: "0s"}}},
		`freezes[0]: start "2026-12-20" is not a`:        {Freezes: []v1alpha1.Freeze{{Start: "2026-12-20", End: "2027-01-04T00:00:00Z"}}},
		`freezes[0]: end "2027010400" could be the date`: {Freezes: []v1alpha1.Freeze{{Start: "2026-12-20T00:00:00Z", End: "2027010400"}}},
		`is not after start`:                             {Freezes: []v1alpha1.Freeze{{Start: "2026-12-20T00:00:00Z", End: "2026-01-04T00:00:00Z"}}},
	} {
		t.Run(message, func(t *testing.T) {
			NewWithT(t).Expect(schedule.NewCalendar(&maintenance)).Error().To(MatchError(ContainSubstring(message)))
		})
	}
}

// clockChanges are in both hemispheres, and include changes at midnight and of half an hour.
var clockChanges = []struct{ zone, day string }{
	{"Europe/Berlin", "2026-03-29"}, {"Europe/Berlin", "2026-10-25"},
	{"America/New_York", "2027-03-14"}, {"America/New_York", "2026-11-01"},
	{"Australia/Sydney", "2026-04-05"}, {"Australia/Sydney", "2026-10-04"},
	{"America/Santiago", "2026-04-05"}, {"America/Santiago", "2026-09-06"},
	{"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
}

const (
	tick        = 15 * time.Minute
	ticksPerDay = int(24 * time.Hour / tick)
)

// TestCalendarAgreesWithWatchingTheClock compares every answer with an oracle that uses no cron library:
// it watches a wall clock tick, and opens a window when the clock first reaches or passes the start.
func TestCalendarAgreesWithWatchingTheClock(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		change := clockChanges[int(seed)%len(clockChanges)]
		origin := at(change.day+"T00:00:00Z").AddDate(0, 0, -4)
		timeOf := func(i int) time.Time { return origin.Add(time.Duration(i) * tick) }

		maintenance, open := v1alpha1.Maintenance{}, make([]bool, 9*ticksPerDay)
		for range 1 + random.IntN(3) {
			// Starts cluster round the night, so that windows cross midnight, overlap and meet the change.
			hour, minute, length := (21+random.IntN(8))%24, 15*random.IntN(4), 1+random.IntN(40)
			maintenance.Windows = append(maintenance.Windows, v1alpha1.Window{
				Schedule: fmt.Sprintf("%d %d * * *", minute, hour), TimeZone: change.zone, Duration: v1alpha1.Duration(fmt.Sprintf("%dm", 15*length)),
			})
			for _, start := range watchClock(origin, len(open), change.zone, hour, minute) {
				fill(open, start, length, true)
			}
		}
		for range random.IntN(3) {
			start, length := 3*ticksPerDay+random.IntN(2*ticksPerDay), 1+random.IntN(ticksPerDay)
			maintenance.Freezes = append(maintenance.Freezes, v1alpha1.Freeze{
				Start: v1alpha1.Time(timeOf(start).Format(time.RFC3339)), End: v1alpha1.Time(timeOf(start + length).Format(time.RFC3339)),
			})
			fill(open, start, length, false)
		}

		calendar := lo.Must(schedule.NewCalendar(&maintenance))
		for i := 2 * ticksPerDay; i < 6*ticksPerDay; i++ {
			next := i + lo.IndexOf(open[i:], !open[i])
			for _, now := range []time.Time{timeOf(i), timeOf(i + 1).Add(-time.Millisecond)} {
				if got := calendar.At(now); got.Open != open[i] || !got.Until.Equal(timeOf(next)) {
					t.Fatalf("seed %d, %+v at %s: got %s, want open=%t until %s", seed, maintenance, now, got, open[i], timeOf(next))
				}
			}
		}
	}
}

func watchClock(origin time.Time, ticks int, zone string, hour, minute int) (starts []int) {
	location := lo.Must(time.LoadLocation(zone))
	reading := func(i int) time.Time {
		return lo.Must(time.Parse(time.DateTime, origin.Add(time.Duration(i)*tick).In(location).Format(time.DateTime)))
	}
	shown := reading(0)
	for i := 1; i < ticks; i++ {
		for now := reading(i); shown.Before(now); {
			if shown = shown.Add(tick); shown.Hour() == hour && shown.Minute() == minute {
				starts = append(starts, i)
			}
		}
	}
	return starts
}

func fill(ticks []bool, start, length int, value bool) {
	for i := start; i < min(start+length, len(ticks)); i++ {
		ticks[i] = value
	}
}
