package apis_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

func TestParseTime(t *testing.T) {
	want := time.Date(2026, time.December, 31, 2, 0, 0, 0, time.UTC)
	for _, value := range []string{
		"2026-12-31T02:00:00Z", "2026-12-31 02:00:00Z", "2026-12-31t02:00:00z", " 2026-12-31T02:00:00Z\r\n", "2026-12-31T02:00Z",
		"2026-12-31T02:00:00.000Z", "2026-12-31 02:00:00 UTC", "2026-12-31T03:00:00+01:00", "2026-12-31 07:30:00 +0530",
		"2026-12-30T21:00:00-05", "1798682400",
	} {
		t.Run(value, func(t *testing.T) { NewWithT(t).Expect(apis.ParseTime(value)).To(Equal(want)) })
	}
	for value, message := range map[string]string{
		"":                       "not a time with a zone",
		"2026-12-31":             "not a time with a zone",
		"2026-12-31 02:00":       "not a time with a zone",
		"2026-12-31 02:00 CST":   "not a time with a zone",
		"1798682400000":          "not a time with a zone",
		"2026122000":             "could be the date 2026-12-20T00:00:00Z, or Unix seconds for 2034-03-16T11:40:00Z",
		"2612201830":             "could be the date 2026-12-20T18:30:00Z",
		"1220202600":             "could be the date 2026-12-20T00:00:00Z",
		"3112202623":             "could be the date 2026-12-31T23:00:00Z",
		"9999123123":             "could be the date 9999-12-31T23:00:00Z",
		"2026-31-12T02:00:00Z":   "not on the calendar",
		"2026-02-30T02:00:00Z":   "not on the calendar",
		strings.Repeat("2", 100): "at most 64 characters",
	} {
		t.Run("refuses "+value, func(t *testing.T) {
			NewWithT(t).Expect(apis.ParseTime(value)).Error().To(MatchError(ContainSubstring(message)))
		})
	}
}

func TestTimesAtTheEdges(t *testing.T) {
	for value, want := range map[string]string{
		"1812202600":                "2027-06-05T13:36:40Z", // It spells a date too, but date +%s prints it.
		"9999999999":                "2286-11-20T17:46:39Z",
		"9999-12-31T23:59:59Z":      "9999-12-31T23:59:59Z",
		"9999-12-31T23:59:59.999Z":  "9999-12-31T23:59:59Z",
		"9999-12-31T23:59:59-08:00": "9999-12-31T23:59:59Z",
	} {
		g := NewWithT(t)
		parsed, err := apis.ParseTime(value)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parsed.Format(time.RFC3339Nano)).To(Equal(want))
	}
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-12-31 07:30:00,5 +0530", "9999-12-31T23:59:59-08:00", "1798682400", "2026122000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		parsed, err := apis.ParseTime(value)
		if err != nil || parsed.Year() < 0 {
			return
		}
		NewWithT(t).Expect(apis.ParseTime(parsed.Format(time.RFC3339Nano))).To(Equal(parsed))
	})
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1d 12h", "1.5h30m", "36500d", ".5µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		parsed, err := apis.ParseDuration(value)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(apis.ParseDuration(parsed.String())).To(Equal(parsed))
		if standard, err := time.ParseDuration(value); err == nil {
			g.Expect(parsed).To(Equal(standard))
		}
	})
}

func TestParseDuration(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "90s": 90 * time.Second, "500ms": 500 * time.Millisecond, "1h30m": 90 * time.Minute, "1h 30m": 90 * time.Minute,
		"3d": 72 * time.Hour, "3D": 72 * time.Hour, " 3 d ": 72 * time.Hour, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "24H": 24 * time.Hour,
	} {
		t.Run(value, func(t *testing.T) { NewWithT(t).Expect(apis.ParseDuration(value)).To(Equal(want)) })
	}
	for value, message := range map[string]string{
		"": "not a duration", "30": "not a duration", "-1h": "not a duration", "1M": "not a duration", "1w": "not a duration", "1,5h": "not a duration",
		"36501d": "too long", "36500d1s": "too long", "99999999999999h": "too long",
		strings.Repeat("1s", 100): "at most 64 characters",
	} {
		t.Run("refuses "+value, func(t *testing.T) {
			NewWithT(t).Expect(apis.ParseDuration(value)).Error().To(MatchError(ContainSubstring(message)))
		})
	}
}

func TestPausedUntil(t *testing.T) {
	now := time.Date(2026, time.December, 31, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		paused, asleep string
		want           time.Duration
	}{
		"neither":               {},
		"the user's":            {paused: "2026-12-31T01:00:00Z", want: time.Hour},
		"the later of the two":  {paused: "2026-12-31T03:00:00Z", asleep: "2026-12-31T02:00:00Z", want: 3 * time.Hour},
		"one expired":           {paused: "2026-12-30T00:00:00Z", asleep: "2026-12-31T02:00:00Z", want: 2 * time.Hour},
		"ends at its time":      {paused: "2026-12-31T00:00:00Z"},
		"text is never a pause": {paused: "true"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			until, paused := apis.PausedUntil(&metav1.ObjectMeta{Annotations: map[string]string{
				apis.PausedUntilAnnotationKey: test.paused, apis.AsleepUntilAnnotationKey: test.asleep,
			}}, now)
			g.Expect(paused).To(Equal(test.want > 0))
			if paused {
				g.Expect(until).To(Equal(now.Add(test.want)))
			}
		})
	}
}
