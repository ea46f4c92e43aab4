package trial

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestCrashReports(t *testing.T) {
	const ordinary = `{"level":"ERROR","message":"Reconciler error","error":"throttled"}` + "\n"
	for _, tt := range []struct {
		name, text                string
		reported, despiteAnOutage bool
	}{
		{name: "a lost Lease", text: "panic: leader election lost [recovered, repanicked]"},
		{name: "a start that AWS fails", text: "panic: describing instance types, operation error EC2: DescribeInstanceTypes, exceeded maximum number of attempts"},
		{name: "a deliberate panic", text: "panic: duplicate metrics collector registration attempted", reported: true},
		{name: "an exit of our own", text: "error: building features, no such kind", reported: true},
		{name: "a nil pointer", text: "panic: runtime error: invalid memory address", reported: true, despiteAnOutage: true},
		{name: "a map written twice", text: "fatal error: concurrent map writes", reported: true, despiteAnOutage: true},
		{name: "a recovered panic", text: `{"message":"Observed a panic","panic":"operation error EC2"}`, reported: true, despiteAnOutage: true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			g := NewWithT(t)
			for outage, reported := range map[bool]bool{false: tt.reported, true: tt.despiteAnOutage} {
				reports := crashReports(ordinary+tt.text+"\n"+ordinary, outage)
				if reported {
					g.Expect(reports).To(Equal([]string{tt.text}), "outage: %t", outage)
				} else {
					g.Expect(reports).To(BeEmpty(), "outage: %t", outage)
				}
			}
		})
	}
}

func TestARaceIsReportedWithItsStacks(t *testing.T) {
	const report = raceOpening + "\nWrite at 0x1 by goroutine 7:\n  main.f()"
	NewWithT(t).Expect(crashReports(raceClosing+"\n"+report+"\n"+raceClosing+"\nlater\n", true)).To(Equal([]string{report}))
}
