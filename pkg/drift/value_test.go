package drift_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

func TestValuesThatNameATime(t *testing.T) {
	for _, raw := range []string{
		"2026-12-31T02:00:00Z", "2026-12-31 02:00:00Z", "2026-12-31t02:00:00z", "2026-12-31T03:00:00+01:00", "2026-12-30 21:00:00-05:00",
		"2026-12-31T02:00Z", "2026-12-31T02:00:00.000Z", "1798682400", " 1798682400\r\n", `"2026-12-31T02:00:00Z"`, "\ufeff2026-12-31T02:00:00Z",
	} {
		value, err := drift.ParseValue(raw)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), raw)
		NewWithT(t).Expect(value.At).To(Equal(time.Date(2026, time.December, 31, 2, 0, 0, 0, time.UTC)), raw)
	}
}

func TestValuesThatAreText(t *testing.T) {
	for _, raw := range []string{
		"true", "yes", "2", "42", "containerd migration", "CVE-2026-1234", "v1.34.2", "1.2.3", "12345678abcdef", "marketing 2", "requested 2026-12-31T02:00:00Z",
	} {
		NewWithT(t).Expect(drift.ParseValue(raw)).To(Equal(drift.Value{Text: raw}))
	}
}

func TestValuesThatRequestNothing(t *testing.T) {
	for _, raw := range []string{"", "  ", "false", "False", "FALSE\n", `"false"`, "“false”", "no", "No", "off", "OFF", "0", "0001-01-01T00:00:00Z", "`false`", "\u200efalse\u202f"} {
		NewWithT(t).Expect(drift.ParseValue(raw)).To(BeZero(), raw)
	}
}

func TestAmbiguousValuesRequestNothingAndSayHowToWriteThem(t *testing.T) {
	for _, raw := range []string{
		"2026-12-31 02:00", "2026-12-31T02:00:00", "2026-12-31", "2026/12/31", "31/12/2026", "12/31/26", "31.12.2026",
		"20261231", "2026123102", "2612310200", "202612310200", "1798682400000", "20261231020000", "20261231T020000Z", "1798682400.5",
		"2026-12-31 02:00 CET", "2026-13-01T00:00:00Z", "02:00", "Thu Dec 31 02:00:00 UTC 2026", "31 December 2026",
	} {
		value, err := drift.ParseValue(raw)
		NewWithT(t).Expect(value).To(BeZero(), raw)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(`"`+raw+`"`), ContainSubstring("write it like 2026-12-31T02:00:00Z"))), raw)
		NewWithT(t).Expect(drift.ParseValue("now "+raw)).To(Equal(drift.Value{Text: "now " + raw}), "the message's other advice")
	}
}

func TestAPastedDateIsNeverText(t *testing.T) {
	for _, raw := range []string{
		"2026\u201312\u201331T02:00:00Z", "2026\u201112\u201131 02:00", "\u200e31/\u200e12/\u200e2026", "Dec\u00a031", "`2026-12-31`",
	} {
		NewWithT(t).Expect(drift.ParseValue(raw)).Error().To(MatchError(ContainSubstring("starts like a date")), raw)
	}
}

func TestAValueIsQuotedShortAndHarmless(t *testing.T) {
	g := NewWithT(t)
	value, err := drift.ParseValue("\x1b[2J" + strings.Repeat("é", 100_000))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(value.String()).To(Equal(`"\x1b[2J` + strings.Repeat("é", 60) + `..."`))
}

func FuzzValue(f *testing.F) {
	for _, seed := range []string{"kernel settings", "“2026-12-31T02:00:00Z”", "2026122000", "31 December", "off"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		g := NewWithT(t)
		value, err := drift.ParseValue(raw)
		if err != nil {
			g.Expect(value.Requested()).To(BeFalse())
			return
		}
		g.Expect(drift.ParseValue(value.Text)).To(Equal(value))
	})
}
