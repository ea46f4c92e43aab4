package plugin

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestTurndownVerb(t *testing.T) {
	type schedule = v1alpha1.TurndownSchedule
	for name, test := range map[string]struct {
		line    string
		given   func(*schedule)
		another bool
		// override is empty where the command must fail, and change nothing.
		override, output string
	}{
		"wake for a while":        {line: "wake --for 90m", override: "Awake 2026-03-03T23:30:00Z", output: "nights will be awake until 2026-03-03T23:30:00Z"},
		"wake into the day":       {line: "wake --for 12h", override: "Awake 2026-03-04T10:00:00Z", output: "will be awake until 2026-03-04T20:00:00Z"},
		"sleep until a time":      {line: "sleep nights --until 2026-03-06T09:00+01:00", another: true, override: "Asleep 2026-03-06T08:00:00Z", output: "asleep until 2026-03-06T08:00:00Z"},
		"the name kubectl prints": {line: "sleep turndownschedule.lifecycle.karpenter.k8s.aws/nights --for 1d", override: "Asleep 2026-03-04T22:00:00Z", output: "until 2026-03-05T05:00:00Z"},
		"no nodes": {line: "wake --for 1h", override: "Awake 2026-03-03T23:00:00Z", output: "run:\n  aws eks \\x1b[2J\n", given: func(s *schedule) {
			s.Status.NodeGroups, s.Status.WakeCommands = []v1alpha1.SleepingNodeGroup{{WakeActionAt: new(metav1.Now())}}, []string{"aws eks \x1b[2J"}
		}},
		"a dry run": {line: "sleep --for 1h", given: func(s *schedule) { s.Spec.DryRun = true }, override: "Asleep 2026-03-03T23:00:00Z", output: "nothing sleeps"},
		"not Ready": {line: "sleep --for 1h", override: "Asleep 2026-03-03T23:00:00Z", output: "not Ready (UnfitGroup): why", given: func(s *schedule) {
			s.Status.Conditions = []status.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: "UnfitGroup", Message: "why"}}
		}},

		"no end":              {line: "wake", output: "one of --until and --for"},
		"two ends":            {line: "wake --for 1h --until 2026-03-06T09:00Z", output: "one of --until and --for"},
		"no zone":             {line: "wake --until 2026-03-06T09:00", output: "is not a time with a zone"},
		"no unit":             {line: "wake --for 2", output: "is not a duration"},
		"the past":            {line: "sleep --until 2025-03-06T09:00Z", output: "give a time in the future"},
		"several schedules":   {line: "wake --for 1h", another: true, output: "name one of nights, weekends"},
		"a mistyped name":     {line: "wake night --for 1h", output: `no TurndownSchedule "night"; name one of nights`},
		"a mistyped verb":     {line: "wkae", output: `unknown command "wkae"`},
		"an invalid schedule": {line: "sleep --for 1h", given: func(s *schedule) { s.Spec.Wake = "5am" }, output: "stays awake until it is fixed; wake: "},
		"the override that a wake by hand set aside": {line: "sleep --until 2026-03-06T09:00Z", output: "give a different time", given: func(s *schedule) {
			s.Spec.Override = &v1alpha1.TurndownOverride{State: v1alpha1.TurndownStateAsleep, Until: "2026-03-06T09:00:00Z"}
			s.Status.WokenEarlyUntil = new(metav1.Now())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			nights := &schedule{ObjectMeta: metav1.ObjectMeta{Name: "nights"}, Spec: v1alpha1.TurndownScheduleSpec{Sleep: "0 20 * * *", Wake: "0 5 * * *"}}
			if test.given != nil {
				test.given(nights)
			}
			cluster := fake.NewClientBuilder().WithObjects(nights).Build()
			if test.another {
				g.Expect(cluster.Create(t.Context(), &schedule{ObjectMeta: metav1.ObjectMeta{Name: "weekends"}})).To(Succeed())
			}
			out := &bytes.Buffer{}
			s := &session{
				IOStreams: genericiooptions.IOStreams{Out: out, ErrOut: out},
				clock:     clocktesting.NewFakeClock(time.Date(2026, time.March, 3, 22, 0, 0, 0, time.UTC)),
				connect:   func() (client.WithWatch, error) { return cluster, nil },
			}
			code := s.execute(t.Context(), newRootCommand(s), strings.Fields("turndown "+test.line))

			g.Expect(out.String()).To(ContainSubstring(test.output))
			g.Expect(code).To(Equal(lo.Ternary(test.override == "", 1, 0)))
			version := nights.ResourceVersion
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(nights), nights)).To(Succeed())
			var written string
			if override := nights.Spec.Override; override != nil && nights.ResourceVersion != version {
				written = string(override.State) + " " + string(override.Until)
			}
			g.Expect(written).To(Equal(test.override))
		})
	}
}
