package script_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
)

const length = 90 * time.Second

func TestSeedDecidesTheScript(t *testing.T) {
	g := NewWithT(t)
	g.Expect(script.Generate(7, length)).To(Equal(script.Generate(7, length)))
	g.Expect(script.Generate(7, length).Steps).NotTo(Equal(script.Generate(8, length).Steps))
}

func TestEveryStepIsOverInTime(t *testing.T) {
	g := NewWithT(t)
	lasting := []script.Action{script.Publish, script.Request, script.RequestAt, script.Retry, script.Block, script.RestartAPIServer, script.Restore}
	for seed := range uint64(500) {
		s := script.Generate(seed, length)
		open := map[int]bool{}
		var previous time.Duration
		for _, moment := range s.Timeline() {
			g.Expect(moment.At).To(And(BeNumerically(">=", previous), BeNumerically("<=", length)))
			g.Expect(open[moment.Step]).To(Equal(moment.Ends), "a step ends after it starts")
			previous, open[moment.Step] = moment.At, !moment.Ends
		}
		for i, step := range s.Steps {
			if open[i] {
				g.Expect(step.Action).To(BeElementOf(lasting))
			}
		}
	}
}

func TestFiftySeedsDoEverything(t *testing.T) {
	seen := map[script.Action]int{}
	for seed := range uint64(50) {
		for _, step := range script.Generate(seed+1, length).Steps {
			seen[step.Action]++
		}
	}
	for _, action := range []script.Action{
		script.Publish, script.Request, script.RequestAt, script.Sleep,
		script.Freeze, script.Window, script.Mistype, script.Pause, script.Deselect, script.Block, script.Retry, script.IgnoreBudgets,
		script.Kill, script.KillAtWrite, script.ChangeLeader, script.RestartAPIServer,
		script.Throttle, script.FailCalls, script.LoseReplies, script.SlowCalls, script.LagReads,
	} {
		NewWithT(t).Expect(seen[action]).To(BeNumerically(">=", 3), string(action))
	}
}

func TestFiftySeedsReplaceEachKindInBothWays(t *testing.T) {
	seen := map[script.Step]int{}
	for seed := range uint64(50) {
		for _, step := range script.Generate(seed+1, length).Steps {
			seen[script.Step{Action: step.Action, Target: step.Target}]++
		}
	}
	for _, action := range []script.Action{script.Recreate, script.Restore} {
		for _, kind := range []string{script.AMIPolicy, script.DriftPolicy, script.Binding, script.Schedule} {
			NewWithT(t).Expect(seen).To(HaveKeyWithValue(script.Step{Action: action, Target: kind}, BeNumerically(">=", 8)))
		}
	}
}
