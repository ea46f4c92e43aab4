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

// runTurndown runs a verb at 22:00 on Tuesday 3 March 2026.
func runTurndown(t *testing.T, cluster client.WithWatch, line string) (output string, code int) {
	out := &bytes.Buffer{}
	s := &session{
		IOStreams: genericiooptions.IOStreams{Out: out, ErrOut: out},
		clock:     clocktesting.NewFakeClock(time.Date(2026, time.March, 3, 22, 0, 0, 0, time.UTC)),
		connect:   func() (client.WithWatch, error) { return cluster, nil },
	}
	root := newRootCommand(s)
	root.PersistentFlags().StringP("namespace", "n", "", "")
	code = s.execute(t.Context(), root, strings.Fields("turndown "+line))
	return out.String(), code
}

func TestTurndownVerb(t *testing.T) {
	type schedule = v1alpha1.TurndownSchedule
	overridden := func(state v1alpha1.TurndownState) func(*schedule) {
		return func(s *schedule) {
			s.Spec.Override = &v1alpha1.TurndownOverride{State: state, Until: "2026-03-04T02:00:00Z"}
		}
	}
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
		"a longer wake":         {line: "wake --for 5h", given: overridden("Awake"), override: "Awake 2026-03-04T03:00:00Z", output: "awake until 2026-03-04T03:00:00Z"},
		"a shorter wake":        {line: "wake --for 1h", given: overridden("Awake"), override: "unchanged", output: "an earlier wake lasts until 2026-03-04T02:00:00Z. To shorten it"},
		"a sleep over a wake":   {line: "sleep --for 1h", given: overridden("Awake"), override: "Asleep 2026-03-03T23:00:00Z", output: "replaces an override that kept it awake until 2026-03-04T02"},
		"a wake for good":       {line: "wake --until 9999-12-31T23:59-12:00", override: "Awake 9999-12-31T23:59:59Z", output: "awake until further notice"},
		"cancel":                {line: "wake --cancel", given: overridden("Awake"), override: "removed", output: "will be asleep until 2026-03-04T05:00:00Z"},
		"cancel leaves a sleep": {line: "wake --cancel", given: overridden("Asleep"), override: "unchanged", output: "has no Awake override to cancel"},
		"a request outlasts the wake": {line: "wake --for 1h", override: "Awake 2026-03-03T23:00:00Z", output: "awake until 2026-03-04T01:00:00Z", given: func(s *schedule) {
			s.Status.AwakeRequests = []v1alpha1.AwakeRequest{{Until: metav1.Date(2026, time.March, 4, 1, 0, 0, 0, time.UTC)}}
		}},
		"a wake from AWS is cut short": {line: "wake --for 1h", override: "Awake 2026-03-03T23:00:00Z", output: "ends the wake from AWS, which was to last until 2026-03-04T05", given: func(s *schedule) {
			s.Status.WokenEarlyUntil = new(metav1.Date(2026, time.March, 4, 5, 0, 0, 0, time.UTC))
		}},

		"cancel with a time":  {line: "wake --cancel --for 1h", output: "--cancel takes neither"},
		"a Deployment alone":  {line: "wake deploy/api --for 1h", output: "needs its namespace"},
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
			out, code := runTurndown(t, cluster, test.line)

			g.Expect(out).To(ContainSubstring(test.output))
			g.Expect(code).To(Equal(lo.Ternary(test.override == "", 1, 0)))
			version := nights.ResourceVersion
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(nights), nights)).To(Succeed())
			written := lo.Ternary(nights.ResourceVersion == version, "unchanged", "removed")
			if override := nights.Spec.Override; override != nil && nights.ResourceVersion != version {
				written = string(override.State) + " " + string(override.Until)
			}
			g.Expect(written).To(Equal(lo.CoalesceOrEmpty(test.override, "unchanged")))
		})
	}
}

func TestTurndownCalendar(t *testing.T) {
	g := NewWithT(t)
	cluster := fake.NewClientBuilder().WithObjects(
		&v1alpha1.TurndownSchedule{ObjectMeta: metav1.ObjectMeta{Name: "nights"}, Spec: v1alpha1.TurndownScheduleSpec{
			Sleep: "0 20 * * MON-FRI", Wake: "30 5 * * MON-FRI", TimeZone: "America/New_York",
			Exceptions: []v1alpha1.TurndownException{
				{State: "Awake", From: "2026-03-04T20:00", To: "2026-03-05T05:30", Reason: "load\x1b test"}, {State: "Asleep", From: "2026-12-24", To: "2026-12-26"},
			},
		}},
		&v1alpha1.TurndownSchedule{ObjectMeta: metav1.ObjectMeta{Name: "on-demand"}, Spec: v1alpha1.TurndownScheduleSpec{DryRun: true}},
		&v1alpha1.TurndownSchedule{ObjectMeta: metav1.ObjectMeta{Name: "typo"}, Spec: v1alpha1.TurndownScheduleSpec{TimeZone: "Mars"}},
	).Build()

	out, _ := runTurndown(t, cluster, "calendar --days 5")
	g.Expect(out).To(HavePrefix(`turndownschedule/nights has 3 nights in the next 5 days

SLEEPS                     WAKES                      LENGTH
Tue 2026-03-03 20:00 EST   Wed 2026-03-04 05:30 EST   9h30m
Thu 2026-03-05 20:00 EST   Fri 2026-03-06 05:30 EST   9h30m
Fri 2026-03-06 20:00 EST   Mon 2026-03-09 05:30 EDT   2d8h30m

FROM                       UNTIL                      STATE   CAUSE
Wed 2026-03-04 20:00 EST   Thu 2026-03-05 05:30 EST   Awake   exceptions[0] (load\x1b test)

turndownschedule/on-demand has 1 night in the next 5 days
warning: spec.dryRun is set, so nothing sleeps

SLEEPS   WAKES            LENGTH
now      further notice   -

turndownschedule/typo has 0 nights in the next 5 days
warning: turndownschedule/typo is invalid`))

	out, _ = runTurndown(t, cluster, "calendar nights --days 1 -o json")
	g.Expect(out).To(MatchJSON(`[{"schedule": "nights", "timeZone": "America/New_York",
		"nights": [{"state": "Asleep", "from": "2026-03-04T01:00:00Z", "until": "2026-03-04T10:30:00Z"}]}]`))
	out, _ = runTurndown(t, cluster, "calendar --days 9999")
	g.Expect(out).To(ContainSubstring("--days must be from 1 to 366"))
}
