package turndown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

func TestTimetable(t *testing.T) {
	type spec = v1alpha1.TurndownScheduleSpec
	weekdays := spec{Sleep: "0 20 * * MON-FRI", Wake: "0 5 * * MON-FRI"}
	overridden := func(state v1alpha1.TurndownState, until v1alpha1.Time) spec {
		return spec{Sleep: weekdays.Sleep, Wake: weekdays.Wake, Override: &v1alpha1.TurndownOverride{State: state, Until: until}}
	}
	newYork := func(sleep, wake string) spec { return spec{Sleep: sleep, Wake: wake, TimeZone: "America/New_York"} }
	for name, test := range map[string]struct {
		spec   spec
		now    string
		asleep bool
		next   string
	}{
		"just before sleep":   {weekdays, "2026-03-03T19:59:59Z", false, evening},
		"at sleep":            {weekdays, evening, true, morning},
		"at wake":             {weekdays, morning, false, "2026-03-04T20:00:00Z"},
		"through the weekend": {weekdays, "2026-03-07T12:00:00Z", true, "2026-03-09T05:00:00Z"},
		"wake wins a tie":     {spec{Sleep: "0 5,20 * * *", Wake: "0 5 * * *"}, "2026-03-04T05:00:00Z", false, "2026-03-04T20:00:00Z"},
		"a tie is no sleep":   {spec{Sleep: "0 20 * * *", Wake: "0 20 * * MON-FRI"}, "2026-03-03T12:00:00Z", false, "2026-03-07T20:00:00Z"},

		"awake for part of the night":   {overridden(awake, "2026-03-03T23:00:00Z"), evening, false, "2026-03-03T23:00:00Z"},
		"awake into the day":            {overridden(awake, "2026-03-04T09:00:00Z"), evening, false, "2026-03-04T20:00:00Z"},
		"asleep for part of the day":    {overridden(asleep, "2026-03-03 15:00 +01:00"), "2026-03-03T12:00:00Z", true, "2026-03-03T14:00:00Z"},
		"asleep into the night":         {overridden(asleep, "2026-03-03T21:00:00Z"), "2026-03-03T12:00:00Z", true, morning},
		"an override that has ended":    {overridden(awake, evening), evening, true, morning},
		"a wake in the skipped hour":    {newYork("0 20 * * *", "30 2 * * *"), "2026-03-08T06:00:00Z", true, "2026-03-08T07:00:00Z"},
		"a wake in the repeated hour":   {newYork("0 20 * * *", "30 1 * * *"), "2026-11-01T05:00:00Z", true, "2026-11-01T05:30:00Z"},
		"no second sleep in that hour":  {newYork("10 1 * * *", "40 1 * * *"), "2026-11-01T06:20:00Z", false, "2026-11-02T06:10:00Z"},
		"a whole night that is skipped": {newYork("10 2 * * *", "40 2 * * *"), "2026-03-08T06:00:00Z", false, "2026-03-09T06:10:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			timetable, err := turndown.NewTimetable(test.spec, at(test.now))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(timetable.Asleep(at(test.now))).To(Equal(test.asleep))
			g.Expect(timetable.Next(at(test.now))).To(Equal(at(test.next)))
		})
	}
}

func TestTimetablesThatAreRefused(t *testing.T) {
	for cause, spec := range map[string]v1alpha1.TurndownScheduleSpec{
		`wake: schedule "0 5 31 4 *" never fires`: {Sleep: "0 20 * * *", Wake: "0 5 31 4 *"},
		`sleep: schedule "20:00" has 1 fields`:    {Sleep: "20:00", Wake: "0 5 * * *"},
		`timeZone: time zone "EST"`:               {Sleep: "0 20 * * *", Wake: "0 5 * * *", TimeZone: "EST"},
		"would never finish waking":               {Sleep: "* * * * *", Wake: "0 5 * * *"},
		"would never sleep":                       {Sleep: "@daily", Wake: "0 0 * * *"},
		"no later than the year 9000":             {Sleep: "0 20 * * *", Wake: "0 5 * * *", Override: &v1alpha1.TurndownOverride{State: asleep, Until: "9999-12-31T23:59:59Z"}},
		"override.until: ":                        {Sleep: "0 20 * * *", Wake: "0 5 * * *", Override: &v1alpha1.TurndownOverride{Until: "2026-31-12T00:00:00Z"}},
	} {
		_, err := turndown.NewTimetable(spec, at(evening))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}
