package schedule_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

func at(value string) time.Time { return lo.Must(time.Parse(time.RFC3339, value)).UTC() }

func TestSpellings(t *testing.T) {
	friday := at("2026-12-25T12:00:00Z")
	for want, expressions := range map[string][]string{
		"2026-12-26T02:00:00Z": {
			"0 2 * * SAT", "0 2 * * sat", "0 2 * * Saturday", "0 2 * * 6", "  0   2\t* * SAT\n", "00 02 * * SAT", "0 2 ? * SAT",
			"0 2 * * SAT, SUN", "0 2 * * FRI - SUN", "0 2 * * FRI–SUN", "0 2 * * 5-7", "0 2 * december *", "0 2 * * SAT#L", "0 2-6/2 * * *",
		},
		"2026-12-27T00:00:00Z": {"0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "@weekly", "0 0 */1 * SUN"},
		"2026-12-26T00:00:00Z": {"@daily", "@DAILY", " @midnight "},
		"2026-12-25T13:00:00Z": {"@hourly"},
		"2026-12-25T12:15:00Z": {"*/15 * * * *"},
		"2026-12-29T00:00:00Z": {"0 0 * * tues"},
		"2026-12-31T00:00:00Z": {"0 0 L * *", "0 0 * * thurs"},
		"2027-01-01T00:00:00Z": {"@monthly", "@yearly", "@annually", "0 0 1-7 * *"},
		"2027-01-02T02:00:00Z": {"0 2 * * SAT#1"},
		"2028-02-29T00:00:00Z": {"0 0 29 2 *"},
	} {
		for _, expression := range expressions {
			t.Run(expression, func(t *testing.T) {
				g := NewWithT(t)
				cron, err := schedule.ParseCron(expression, "")
				g.Expect(err).ToNot(HaveOccurred())
				g.Expect(cron.Next(friday)).To(Equal(at(want)))
				g.Expect(cron.Previous(at(want))).To(Equal(at(want)))
			})
		}
	}
}

func TestRefusedExpressions(t *testing.T) {
	for expression, message := range map[string]string{
		"":                              "has 0 fields",
		"0 2 * *":                       "has 4 fields",
		"0 0 2 * * SAT":                 "drop the seconds",
		"0 2 ? * SAT *":                 "the year",
		"cron(0 2 ? * SAT *)":           "EventBridge",
		"rate(1 day)":                   "EventBridge",
		"0 2 ? * 7":                     "write the weekday by name",
		"CRON_TZ=Europe/Rome 0 2 * * *": "move the zone to timeZone",
		"@every 1h":                     "@hourly, @daily",
		"@reboot":                       "@hourly, @daily",
		"0 24 * * *":                    "above maximum",
		"0 70-0 * 1 0":                  "the hour 70",
		"0 70-5,3 * * *":                "the hour 70",
		"0 25/2 * * *":                  "the hour 25",
		"99-5 2 * * *":                  "the minute 99",
		"0 2 32-5 * *":                  "the day of the month 32",
		"0 2 25-0 * *":                  "the day of the month 0",
		"0 2 * 13-FEB *":                "the month 13",
		"0 2 * * 9-1":                   "the weekday 9",
		"0 2 * * caturday":              "write five fields",
		"0 0 30 2 *":                    "never fires",
		"0 0 31 APR,JUN *":              "never fires",
		"0 2 1-7 * SAT":                 "SAT#1",
		"0 2 1-6 * SAT":                 "both a day of the month and a weekday",
		"0 2 22-31 * SAT":               "both a day of the month and a weekday",
		"0 2 1-7,15-21 * SAT":           "both a day of the month and a weekday",
		"0 2 13 * FRI":                  "both a day of the month and a weekday",
		"0 2 */2 * MON-FRI":             "both a day of the month and a weekday",
		"0 2 L * SAT#1":                 "both a day of the month and a weekday",
		"0 2 1 * 0-6":                   "both a day of the month and a weekday",
		"0 2 8-14 * 2":                  "SAT#1",
		strings.Repeat("1,", 200):       "at most 256 characters",
	} {
		t.Run(expression, func(t *testing.T) {
			NewWithT(t).Expect(schedule.ParseCron(expression, "")).Error().To(MatchError(ContainSubstring(message)))
		})
	}
}

func TestARangeMayStartAtHour24(t *testing.T) {
	cron := lo.Must(schedule.ParseCron("0 24-5 * * *", ""))
	NewWithT(t).Expect(cron.Next(at("2026-07-01T12:00:00Z"))).To(Equal(at("2026-07-02T00:00:00Z")))
}

func TestAnOffsetFromTheLastDayIsNoRange(t *testing.T) {
	cron := lo.Must(schedule.ParseCron("0 0 L-30 * *", ""))
	NewWithT(t).Expect(cron.Next(at("2026-07-01T12:00:00Z"))).To(Equal(at("2026-08-01T00:00:00Z")))
}

func TestZones(t *testing.T) {
	summer := at("2026-07-01T12:00:00Z")
	for zone, want := range map[string]string{
		"": "2026-07-02T02:00:00Z", "utc": "2026-07-02T02:00:00Z", "Etc/UTC": "2026-07-02T02:00:00Z",
		"Europe/Berlin": "2026-07-02T00:00:00Z", " europe/berlin ": "2026-07-02T00:00:00Z",
		"America/New York": "2026-07-02T06:00:00Z", "us/eastern": "2026-07-02T06:00:00Z", "Asia/Kolkata": "2026-07-01T20:30:00Z",
	} {
		t.Run(zone, func(t *testing.T) {
			NewWithT(t).Expect(lo.Must(schedule.ParseCron("0 2 * * *", zone)).Next(summer)).To(Equal(at(want)))
		})
	}
	for zone, message := range map[string]string{
		"Berlin": "is unknown", "UTC+2": "is unknown", "PST": "is unknown", "../../etc/passwd": "is unknown",
		"Local": "where the controller runs", "EST": "daylight saving",
	} {
		t.Run("refuses "+zone, func(t *testing.T) {
			NewWithT(t).Expect(schedule.ParseCron("0 2 * * *", zone)).Error().
				To(MatchError(And(ContainSubstring(message), ContainSubstring("Europe/Berlin"))))
		})
	}
}

func TestDaylightSaving(t *testing.T) {
	for name, test := range map[string]struct {
		expression, zone string
		firings          []string
	}{
		"a skipped time fires at the jump": {"30 2 * * *", "Europe/Berlin", []string{"2026-03-28T02:30:00+01:00", "2026-03-29T03:00:00+02:00", "2026-03-30T02:30:00+02:00"}},
		"a repeated time fires once":       {"30 2 * * *", "Europe/Berlin", []string{"2026-10-24T02:30:00+02:00", "2026-10-25T02:30:00+02:00", "2026-10-26T02:30:00+01:00"}},
		"a skipped midnight":               {"@daily", "America/Santiago", []string{"2026-09-05T00:00:00-04:00", "2026-09-06T01:00:00-03:00", "2026-09-07T00:00:00-03:00"}},
		"a jump of half an hour":           {"15 2 * * *", "Australia/Lord_Howe", []string{"2026-10-03T02:15:00+10:30", "2026-10-04T02:30:00+11:00", "2026-10-05T02:15:00+11:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			cron := lo.Must(schedule.ParseCron(test.expression, test.zone))
			for i := 1; i < len(test.firings); i++ {
				g.Expect(cron.Next(at(test.firings[i-1]))).To(Equal(at(test.firings[i])))
				g.Expect(cron.Previous(at(test.firings[i]).Add(-time.Nanosecond))).To(Equal(at(test.firings[i-1])))
			}
		})
	}
}

func FuzzCron(f *testing.F) {
	f.Add("0 2 * * saturday", "Europe/Berlin", uint32(1798682400))
	f.Add("*/7 22-3 L * ?", "Australia/Lord_Howe", uint32(1775314800))
	f.Add("0 0 * FEB MON#5", "", uint32(1798682400))
	f.Fuzz(func(t *testing.T, expression, zone string, seconds uint32) {
		cron, err := schedule.ParseCron(expression, zone)
		if err != nil {
			return
		}
		g, now := NewWithT(t), time.Unix(int64(seconds), 0)
		previous, next := cron.Previous(now), cron.Next(now)
		g.Expect(previous).To(BeTemporally("<=", now))
		g.Expect(next).To(BeTemporally(">", now))
		g.Expect(cron.Next(previous)).To(Equal(next))
		g.Expect(cron.Previous(next)).To(Equal(next))
	})
}
