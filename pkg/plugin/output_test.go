package plugin

import (
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

func TestNoFormatPassesAnEscapeSequence(t *testing.T) {
	const hostile = "a\x1b[2J\u009b31m\a\r\x7f\u0085\u202eb"
	g := NewWithT(t)
	finding := inspect.Finding{Reason: hostile, Message: hostile, Fix: hostile}
	findings, progress := []inspect.Finding{finding}, inspect.Progress{State: hostile, Message: hostile}
	overview := inspect.Overview{
		NodePools: []inspect.PoolSummary{{Name: hostile, Progress: progress}}, Problems: findings,
		Schedules: []inspect.ScheduleSummary{{Name: hostile, WakeCommands: []string{hostile}, Progress: progress}},
	}
	for _, format := range []outputFormat{"", outputJSON, outputYAML} {
		var out, structured strings.Builder
		g.Expect(writeAs(&out, format, overview, writeOverview)).To(Succeed())
		g.Expect(writeAs(&out, format, inspect.Explanation{Node: hostile, NodeClaim: hostile, ImageID: hostile, Holds: findings}, writeExplanation)).To(Succeed())
		g.Expect(writeAs(&out, format, []inspect.Check{{Finding: finding}}, writeChecks)).To(Succeed())
		g.Expect(writeAs(&out, format, inspect.Departure{Blockers: findings, Deletions: []inspect.Step{{Target: hostile}}}, writeDeparture)).To(Succeed())
		g.Expect(strings.IndexFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })).To(Equal(-1), "%q", out.String())

		if format != "" {
			var decoded inspect.Finding
			g.Expect(writeAs(&structured, format, finding, nil)).To(Succeed())
			g.Expect(yaml.Unmarshal([]byte(structured.String()), &decoded)).To(Succeed())
			g.Expect(decoded).To(Equal(finding))
		}
	}
}
