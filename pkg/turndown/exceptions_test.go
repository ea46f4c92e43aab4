package turndown_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

type exception = v1alpha1.TurndownException

func during(state v1alpha1.TurndownState, from, to v1alpha1.LocalTime) exception {
	return exception{State: state, From: from, To: to}
}

func berlin(exceptions ...exception) v1alpha1.TurndownScheduleSpec {
	return v1alpha1.TurndownScheduleSpec{Sleep: "0 20 * * MON-FRI", Wake: "0 5 * * MON-FRI", TimeZone: "Europe/Berlin", Exceptions: exceptions}
}

func TestExceptions(t *testing.T) {
	holidays := during(asleep, "2026-12-24", "2026-12-30")
	overridden := berlin(during(awake, "2026-12-24", "2026-12-30"))
	overridden.Override = &v1alpha1.TurndownOverride{State: asleep, Until: "2026-12-25T12:00:00Z"}
	for name, test := range map[string]struct {
		spec   v1alpha1.TurndownScheduleSpec
		now    string
		asleep bool
		next   string
	}{
		"the last date is included":     {berlin(holidays), "2026-12-23T19:00:00Z", true, "2026-12-31T04:00:00Z"},
		"a date starts at midnight":     {berlin(during(awake, "2026-12-24", "2026-12-24")), "2026-12-23T19:00:00Z", true, "2026-12-23T23:00:00Z"},
		"and ends at midnight":          {berlin(during(awake, "2026-12-24", "2026-12-24")), "2026-12-24T12:00:00Z", false, "2026-12-24T23:00:00Z"},
		"a day of 25 hours":             {berlin(during(awake, "2026-10-25", "2026-10-25")), "2026-10-24T22:00:00Z", false, "2026-10-25T23:00:00Z"},
		"a time that is skipped":        {berlin(during(awake, "2026-03-29T02:30", "2026-03-29")), "2026-03-28T12:00:00Z", true, "2026-03-29T01:00:00Z"},
		"Awake wins over Asleep":        {berlin(holidays, during(awake, "2026-12-28T09:00", "2026-12-28T11:00")), "2026-12-25T00:00:00Z", true, "2026-12-28T08:00:00Z"},
		"an override wins over Awake":   {overridden, "2026-12-24T12:00:00Z", true, "2026-12-25T12:00:00Z"},
		"a whole night is skipped":      {berlin(during(awake, "2027-01-12T20:00", "2027-01-13T05:00")), "2027-01-12T12:00:00Z", false, "2027-01-13T19:00:00Z"},
		"as people type":                {berlin(during(asleep, " 2026-12-22  9:00 ", "2026-12-22t10:00:00")), "2026-12-22T06:00:00Z", false, "2026-12-22T08:00:00Z"},
		"an offset of its own":          {berlin(during(asleep, "2026-12-22T09:00-05:00", "2026-12-22T15:00Z")), "2026-12-22T06:00:00Z", false, "2026-12-22T14:00:00Z"},
		"asleep for good":               {berlin(during(asleep, "0000-01-01", "9999-12-31")), evening, true, ""},
		"awake for good":                {berlin(during(awake, "0001-01-01", "9999-12-31T23:59-12:00")), evening, false, ""},
		"one that never starts":         {berlin(during(awake, "9999-12-30", "9999-12-31")), evening, true, "2026-03-04T04:00:00Z"},
		"one that ended at Go's zero":   {berlin(during(awake, "0000-01-01", "0001-01-01T00:00Z")), evening, true, "2026-03-04T04:00:00Z"},
		"no sleep and wake":             {v1alpha1.TurndownScheduleSpec{}, evening, true, ""},
		"no sleep and wake, but a date": {v1alpha1.TurndownScheduleSpec{Exceptions: []exception{during(awake, "2026-05-01", "2026-05-01")}}, evening, true, "2026-05-01T00:00:00Z"},
		"an Awake override for good":    {v1alpha1.TurndownScheduleSpec{Override: &v1alpha1.TurndownOverride{State: awake, Until: "9999-12-31T23:59:59Z"}}, evening, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			timetable, err := turndown.NewTimetable(test.spec, at(test.now))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(timetable.Asleep(at(test.now))).To(Equal(test.asleep))
			next := timetable.Next(at(test.now))
			g.Expect(lo.Ternary(next.IsZero(), "", next.Format(time.RFC3339))).To(Equal(test.next))
		})
	}
}

func TestSpecsThatAreRefused(t *testing.T) {
	for cause, spec := range map[string]v1alpha1.TurndownScheduleSpec{
		`exceptions[0].to: "2026-02-30" is not on the calendar`:   berlin(during(asleep, "2026-02-01", "2026-02-30")),
		`exceptions[0].from: "24.12.2026" is not on the calendar`: berlin(during(asleep, "24.12.2026", "2026-12-30")),
		"check the years":    berlin(during(asleep, "2026-12-24", "2026-01-01")),
		"wake: ":             {Sleep: "0 20 * * *"},
		"set sleep and wake": {Controller: toZero},
		"remove keepAwake":   {Controller: toZero, Sleep: "0 20 * * *", Wake: "0 5 * * *", KeepAwake: &v1alpha1.KeepAwake{}},
	} {
		_, err := turndown.NewTimetable(spec, at(evening))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestNightsAreExactlyTheHoursAsleep(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), at("2026-03-23T00:00:00Z")
	const hours = 14 * 24
	for range 30 {
		spec := berlin()
		for range random.IntN(6) {
			from := start.Add(time.Duration(random.IntN(hours)) * time.Hour)
			to := from.Add(time.Duration(2+random.IntN(72)) * time.Hour)
			spec.Exceptions = append(spec.Exceptions, during(lo.Ternary(random.IntN(2) == 0, awake, asleep),
				v1alpha1.LocalTime(from.Format(time.DateTime)), v1alpha1.LocalTime(to.Format(time.DateTime))))
		}
		timetable := lo.Must(turndown.NewTimetable(spec, start))
		nights := timetable.Nights(start, start.Add(hours*time.Hour))
		for hour := range hours {
			now := start.Add(time.Duration(hour) * time.Hour)
			if listed := lo.SomeBy(nights, func(night turndown.Period) bool { return !now.Before(night.From) && now.Before(night.Until) }); listed != timetable.Asleep(now) {
				t.Fatalf("at %s, listed is %t with %v", now, listed, spec.Exceptions)
			}
		}
	}
}

func TestASleepWithNoEndStoresOnlyNearTimes(t *testing.T) {
	for _, mode := range []v1alpha1.TurndownMode{keepOne, toZero} {
		w := newWorld(t, mode)
		w.Schedule.Spec.Exceptions = []exception{{State: asleep, From: "2026-03-03", To: "9999-12-31", Reason: "project\nended"}}
		for week, times := range lo.Zip2([]string{evening, "2026-03-10T00:00:00Z"}, []string{"2026-03-10T00:15:00Z", "2026-03-17T00:15:00Z"}) {
			w.runAt(times.A)
			w.run()
			w.expect(asleep, turndown.ReasonAsleep)
			w.Expect(w.Nodes).To(HaveLen(lo.Ternary(mode == keepOne, 2, 0)), "in week %d", week)
			w.Expect(w.NodePools[0].Annotations).To(HaveKeyWithValue(apis.AsleepUntilAnnotationKey, times.B))
		}
		w.Expect(w.Schedule.Status.NextTransition).To(BeNil())
		w.Expect(w.Schedule.Status.Warnings).To(ContainElement(ContainSubstring("never ends")))
		w.Expect(w.condition("Asleep").Message).To(HavePrefix(lo.Ternary(mode == keepOne,
			"Asleep until something wakes it, because of exceptions[0] (project ended)", "Asleep until 2026-03-17T00:00:00Z, when AWS")))
	}
}
