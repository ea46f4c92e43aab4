package trial

import (
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

const (
	// outageWake is how long after an outage of the API server a replica that was starting may still give up.
	outageWake  = 10 * time.Second
	raceOpening = "WARNING: DATA RACE"
	raceClosing = "=================="
)

// readLog judges the lines that are new. Every replica writes to the one log, so a standby is judged like a leader.
func (t *trial) readLog() {
	text := t.Controller.Log()[t.logRead:]
	text = text[:strings.LastIndex(text, "\n")+1]
	t.logRead += len(text)
	var outage bool
	t.update(func(h *history.History) {
		outage = slices.ContainsFunc(h.Outages, func(p history.Period) bool { return time.Since(p.To) < outageWake })
	})
	for _, report := range crashReports(text, outage) {
		t.crashed(report)
	}
}

// crashReports returns what in a log no fault excuses. Upstream exits by a panic when it loses the Lease, and when AWS or
// the API server fails it as it starts.
func crashReports(log string, outage bool) (reports []string) {
	rest := log
	for line := range strings.Lines(log) {
		says := func(texts ...string) bool {
			return lo.SomeBy(texts, func(text string) bool { return strings.Contains(line, text) })
		}
		exits := strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "error: ")
		switch {
		case says(raceOpening):
			report, _, _ := strings.Cut(rest, raceClosing)
			reports = append(reports, strings.TrimSpace(report))
		case says("panic: runtime error", "fatal error: ", "Observed a panic"),
			exits && !outage && !says("leader election lost", "operation error "):
			reports = append(reports, strings.TrimSpace(line))
		}
		rest = rest[len(line):]
	}
	return reports
}
