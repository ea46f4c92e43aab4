package release

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestBarePolicyAdoptsEachRelease(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	old := w.launch("main", 1, health.NodeReady)
	w.expectWaiting(v1alpha1.RolloutUpToDate, unknown)
	w.Expect(w.events).To(BeEmpty())

	w.publish(2)
	w.expectLaunching(2, 2, 2)
	w.expectWaiting(v1alpha1.RolloutReplacingNodes, unknown)
	w.Expect(w.Previous).To(ConsistOf(And(HaveField("Name", name(1)), HaveField("Nodes", int32(1)))))

	w.launch("main", 2, health.NodeReady)
	w.remove(old)
	w.expectWaiting(v1alpha1.RolloutUpToDate, unknown)
	w.Expect(w.Stable.Proven).To(BeFalse())
	w.wait(10 * time.Minute)
	w.Expect(w.Stable.Proven).To(BeTrue())
	w.Expect(w.Probation).To(BeNil())
	w.Expect(w.events).To(Equal([]string{"ReleaseSeen", "ReleasePromoted"}))
}

func TestMinimumAgeCountsFromFirstSight(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{MinimumAge: "3d"})
	w.publish(2)
	w.expectWaiting(v1alpha1.RolloutMinimumAge, epoch.Add(3*day))
	w.Expect(w.last.Wake).To(Equal(epoch.Add(3 * day)))
	w.wait(3*day - time.Second)
	w.expectLaunching(1, 1, 1)
	w.wait(time.Second)
	w.expectLaunching(2, 2, 2)
}

func TestFrequentReleasesStarveNone(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{MinimumAge: "3d"})
	for n := 2; n < 2+72; n++ {
		w.expectLaunching(1, 1, 1)
		w.publish(n)
		w.wait(time.Hour)
		w.Expect(len(w.Waiting)).To(BeNumerically("<=", maxWaiting))
	}
	w.expectLaunching(2, 2, 2)
}

func TestNewerReleaseDoesNotDisplaceTheCandidate(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(30 * time.Minute)
	w.publish(3)
	w.expectLaunching(2, 1, 1)
	w.wait(30 * time.Minute)
	w.expectLaunching(3, 2, 2)
}

func TestStagesGoInOrder(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{Stages: []v1alpha1.Stage{stageOf("canary", "1h"), stageOf("early", "2h")}})
	w.spec.Stages[1].MinNodes = 2
	w.publish(2)
	w.wait(30 * day)
	w.expectLaunching(2, 1, 1)
	w.expectWaiting(v1alpha1.RolloutAwaitingNodes, unknown)

	w.launch("canary", 2, health.NodeReady)
	w.expectWaiting(v1alpha1.RolloutSoaking, w.now.Add(time.Hour))
	w.wait(time.Hour)
	w.expectLaunching(2, 2, 1)

	w.launch("early", 2, health.NodeReady)
	w.wait(day)
	w.expectWaiting(v1alpha1.RolloutAwaitingNodes, unknown)
	w.launch("early", 2, health.NodeReady)
	w.wait(2 * time.Hour)
	w.expectLaunching(2, 2, 2)
	w.Expect(w.Stable.Proven).To(BeTrue())
}

func TestSoakCountsOnlyHealthyTime(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	node := w.launch("canary", 2, health.NodeReady)
	w.wait(20 * time.Minute)
	w.remove(node)
	w.wait(day)
	w.launch("canary", 2, health.NodeReady)
	w.expectWaiting(v1alpha1.RolloutSoaking, w.now.Add(40*time.Minute))
}

func TestSoakNeedsEveryVariantThatTheStageRuns(t *testing.T) {
	w := newWorld(t, canary())
	w.add("canary", arm, id(1, arm), health.NodeReady)
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(day)
	w.expectWaiting(v1alpha1.RolloutAwaitingNodes, unknown)
	w.Expect(w.Message).To(ContainSubstring(id(2, arm)))
}

func TestStageWithoutPoolsWaits(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{Stages: []v1alpha1.Stage{stageOf("typo", "")}})
	w.publish(2)
	w.expectLaunching(1, 1, 1)
	w.Expect(w.Message).To(ContainSubstring("selects no NodePool"))
}

func TestPausedPoolNeitherPassesNorFails(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(15 * time.Minute)
	morning := w.now.Add(12 * time.Hour)
	w.seen.NodePools[0].PausedUntil = morning
	stuck := w.fail(2)
	w.wait(11 * time.Hour)
	w.expectWaiting(v1alpha1.RolloutStageAsleep, morning)
	w.Expect(w.Candidate.Failures).To(BeEmpty())

	w.remove(stuck...)
	w.wait(morning.Sub(w.now))
	w.expectWaiting(v1alpha1.RolloutSoaking, morning.Add(45*time.Minute))
}

func TestManualApproval(t *testing.T) {
	w := newWorld(t, canary())
	w.spec.Approval, w.spec.Approved = v1alpha1.ApprovalManual, patterns(1)
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(day)
	w.expectLaunching(2, 1, 1)
	w.expectWaiting(v1alpha1.RolloutAwaitingApproval, unknown)
	w.spec.Approved = patterns(2)
	w.plan()
	w.expectLaunching(2, 2, 2)

	w.spec.Approved = patterns(3)
	w.publish(3)
	w.expectLaunching(3, 2, 2) // Approval skips no soak.
}

func TestExpeditedSkipsOnlyAgeAndSoaks(t *testing.T) {
	for title, c := range map[string]struct {
		edit         func(*v1alpha1.AMIPolicySpec)
		canary, rest int
	}{
		"alone":    {func(*v1alpha1.AMIPolicySpec) {}, 2, 2},
		"manual":   {func(s *v1alpha1.AMIPolicySpec) { s.Approval = v1alpha1.ApprovalManual }, 2, 1},
		"paused":   {func(s *v1alpha1.AMIPolicySpec) { s.Paused = true }, 1, 1},
		"blocked":  {func(s *v1alpha1.AMIPolicySpec) { s.Blocked = patterns(2) }, 1, 1},
		"a window": {func(s *v1alpha1.AMIPolicySpec) { s.Maintenance = saturdays() }, 1, 1},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, canary())
			w.spec.MinimumAge, w.spec.Expedited = "3d", patterns(2)
			c.edit(&w.spec)
			w.publish(2)
			w.expectLaunching(c.canary, c.rest, c.rest)
		})
	}
}

func saturdays() *v1alpha1.Maintenance {
	return &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "0 2 * * SAT", Duration: "4h"}}}
}

func TestWindowHoldsAdvancesButNotRollbacks(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{Maintenance: saturdays()})
	w.publish(2)
	saturday := time.Date(2026, 12, 5, 2, 0, 0, 0, time.UTC)
	w.expectWaiting(v1alpha1.RolloutAwaitingWindow, saturday)
	w.wait(saturday.Sub(w.now))
	w.expectLaunching(2, 2, 2)

	w.wait(day)
	w.spec.Paused, w.spec.Blocked = true, patterns(2)
	w.plan()
	w.expectLaunching(1, 1, 1)
}

func TestInvalidSpecAdvancesNothingButRollsBack(t *testing.T) {
	for field, edit := range map[string]func(*v1alpha1.AMIPolicySpec){
		"minimumAge":         func(s *v1alpha1.AMIPolicySpec) { s.MinimumAge = "3 weeks" },
		"health.joinTimeout": func(s *v1alpha1.AMIPolicySpec) { s.Health.JoinTimeout = "0" },
		"stages[0].soak":     func(s *v1alpha1.AMIPolicySpec) { s.Stages[0].Soak = "-1h" },
		"stages[0].nodePoolSelector": func(s *v1alpha1.AMIPolicySpec) {
			s.Stages[0].NodePoolSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "ring", Operator: "Is"}}
		},
		"maintenance": func(s *v1alpha1.AMIPolicySpec) {
			s.Maintenance = &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "soon", Duration: "1h"}}}
		},
	} {
		t.Run(field, func(t *testing.T) {
			w := newWorld(t, canary())
			w.publish(2)
			w.launch("canary", 2, health.NodeReady)
			edit(&w.spec)
			w.wait(day)
			w.expectLaunching(2, 1, 1)
			w.expectWaiting(v1alpha1.RolloutInvalidSpec, unknown)
			w.Expect(w.Message).To(ContainSubstring(field + ":"))
			w.fail(2)
			w.expectLaunching(1, 1, 1)
		})
	}
}
