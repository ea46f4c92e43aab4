package release

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestNodesThatNeverJoinRejectTheCandidate(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	healthy := w.launch("canary", 2, health.NodeReady)
	w.launch("main", 1, health.NodeNotReady)
	broken := []string{w.launch("canary", 2, health.NodeUnregistered), w.launch("canary", 2, health.NodeUninitialized)}
	w.Expect(w.last.Wake).To(BeTemporally("<=", w.now.Add(10*time.Minute)))
	w.wait(10*time.Minute - time.Second)
	w.expectLaunching(2, 1, 1)

	unsaved := Plan(w.Rollout, NewRules(w.spec), w.seen, w.now.Add(time.Second))
	w.Expect(unsaved.Accused).To(Equal(broken))
	w.Expect(unsaved.Delete).To(BeEmpty(), "nothing is deleted before the rejection is saved")

	w.wait(time.Second)
	w.expectLaunching(1, 1, 1)
	w.expectRejected(2, v1alpha1.RejectionUnhealthy)
	w.Expect(w.last.Delete).To(Equal(broken))

	w.remove(append(broken, healthy)...)
	w.spec.Expedited = patterns(2)
	w.wait(30 * day)
	w.expectWaiting(v1alpha1.RolloutNewestRefused, unknown)
	w.publish(3)
	w.expectLaunching(3, 1, 1)
}

func TestANodeThatTakesPodsHasItsTimeToInitializeOnARejectedRelease(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	idle, serving := w.launch("canary", 2, health.NodeUninitialized), w.launch("canary", 2, health.NodeUninitialized)
	w.seen.Nodes[len(w.seen.Nodes)-1].TakesPods = true
	w.spec.Blocked = patterns(2)
	w.wait(time.Minute)
	w.Expect(w.last.Delete).To(ConsistOf(idle))
	w.wait(9 * time.Minute)
	w.Expect(w.last.Delete).To(ConsistOf(idle, serving))
}

func TestATerminatingNodeIsMarkedDriftedIfItIsBrokenOrItsImageIsRejected(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	failed := w.launch("canary", 2, health.NodeUninitialized)
	w.wait(10 * time.Minute)
	healthy, staying, stable := w.launch("canary", 2, health.NodeReady), w.launch("canary", 2, health.NodeReady), w.launch("main", 1, health.NodeReady)
	w.set(health.NodeDisrupted, failed, healthy, stable)
	for i, node := range w.seen.Nodes {
		w.seen.Nodes[i].LeavingUnmarked = node.State == health.NodeDisrupted
	}
	w.plan()
	w.Expect(w.last.MarkDrifted).To(ConsistOf(failed))

	for i := range w.seen.Nodes {
		w.seen.Nodes[i].LeavingHealthy = w.seen.Nodes[i].LeavingUnmarked
	}
	w.plan()
	w.Expect(w.last.MarkDrifted).To(BeEmpty(), "it had recovered")

	w.spec.Blocked = patterns(2)
	w.wait(time.Second)
	w.Expect(w.last.MarkDrifted).To(ConsistOf(failed, healthy), "upstream marks "+staying)
}

func TestFailedReplacementMakesWayForAnother(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	first := w.launch("canary", 2, health.NodeUninitialized)
	w.wait(10 * time.Minute)
	w.Expect(w.last.Delete).To(ConsistOf(first))
	w.remove(first)
	w.expectLaunching(2, 1, 1)

	w.launch("canary", 2, health.NodeUninitialized)
	w.wait(10 * time.Minute)
	w.expectRejected(2, v1alpha1.RejectionUnhealthy)
}

func TestFailureIsCountedBeforeUpstreamDeletesTheClaim(t *testing.T) {
	w := newWorld(t, canary())
	w.spec.Health = v1alpha1.ReleaseHealth{JoinTimeout: "1h", MaxFailedNodes: 1}
	w.publish(2)
	w.launch("canary", 2, health.NodeUnregistered)
	w.wait(14 * time.Minute)
	w.expectRejected(2, v1alpha1.RejectionUnhealthy)
}

func TestNodesThatWaitedForTheControllerGetTheirTime(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeUninitialized)
	w.seen.Since = w.now.Add(time.Hour)
	w.wait(time.Hour)
	w.Expect(w.Candidate.Failures).To(BeEmpty())
	w.wait(10 * time.Minute)
	w.Expect(w.Candidate.Failures).To(HaveLen(1))
}

func TestNotReadyCountsAfterAGrace(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	nodes := []string{w.launch("canary", 2, health.NodeReady), w.launch("canary", 2, health.NodeReady)}
	w.set(health.NodeNotReady, nodes...)
	w.wait(29 * time.Second)
	w.set(health.NodeReady, nodes...)
	w.wait(time.Minute)
	w.Expect(w.Candidate.Failures).To(BeEmpty())

	w.set(health.NodeNotReady, nodes...)
	w.wait(30 * time.Second)
	w.expectRejected(2, v1alpha1.RejectionUnhealthy)
	w.Expect(w.last.Delete).To(Equal(nodes))
}

func TestSoakAwaitsTheVerdictOnALateNode(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(55 * time.Minute)
	late := w.launch("canary", 2, health.NodeUnregistered)
	w.wait(6 * time.Minute)
	w.expectLaunching(2, 1, 1)
	w.set(health.NodeReady, late)
	w.expectLaunching(2, 2, 2)
}

func TestFailuresThatAreNotTheImages(t *testing.T) {
	for title, happen := range map[string]func(*world){
		"interrupted": func(w *world) {
			w.launch("canary", 2, health.NodeDisrupted)
			w.launch("canary", 2, health.NodeDisrupted)
		},
		"no node joins": func(w *world) {
			w.launch("canary", 2, health.NodeUnregistered)
			w.launch("canary", 2, health.NodeUnregistered)
			w.wait(5 * time.Minute)
			w.launch("main", 1, health.NodeUnregistered)
			w.wait(5 * time.Minute)
		},
		"an outage, from which the stable node recovers first": func(w *world) {
			stable := w.launch("main", 1, health.NodeNotReady)
			w.launch("canary", 2, health.NodeNotReady)
			w.launch("canary", 2, health.NodeNotReady)
			w.wait(time.Minute)
			w.set(health.NodeReady, stable)
		},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, canary())
			w.publish(2)
			happen(w)
			w.wait(day)
			w.expectLaunching(2, 1, 1)
			w.Expect(w.last.Delete).To(BeEmpty())
			w.Expect(w.events).NotTo(ContainElement("NodeFailed"))
		})
	}
}

func TestVariantThatNoStageRunsIsRolledBackOnProbation(t *testing.T) {
	w := newWorld(t, canary())
	w.add("main", arm, id(1, arm), health.NodeReady)
	w.publish(2)
	for range 5 {
		w.launch("canary", 2, health.NodeReady)
	}
	w.wait(time.Hour)
	w.expectLaunching(2, 2, 2)

	broken := []string{w.add("main", arm, id(2, arm), health.NodeUnregistered), w.add("main", arm, id(2, arm), health.NodeUnregistered)}
	w.wait(10 * time.Minute)
	w.expectLaunching(1, 1, 1)
	w.Expect(w.last.Delete).To(Equal(broken))
	w.Expect(w.Stable.Proven).To(BeTrue(), "node groups follow a rollback at once")

	w.spec.Expedited = patterns(3)
	w.point(image(3, amd), image(2, arm))
	w.expectLaunching(1, 1, 1)
}

func TestEverydayFailuresDoNotRollBackAFleet(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.launch("main", 1, health.NodeReady)
	w.publish(2)
	for range 10 {
		w.launch("main", 2, health.NodeReady)
	}
	w.fail(2)
	w.expectLaunching(2, 2, 2)
}

func TestRetryLiftsARejectionOncePerAddition(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.remove(w.fail(2)...)
	w.spec.Retry = []string{" " + id(2, arm)}
	w.plan()
	w.expectLaunching(2, 1, 1)

	w.remove(w.fail(2)...)
	w.wait(day)
	w.expectLaunching(1, 1, 1)
	w.spec.Retry = append(w.spec.Retry, id(2, arm))
	w.plan()
	w.expectLaunching(2, 1, 1)
}

func TestFailureInASiblingClassWithdrawsTheCandidate(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.seen.FailedElsewhere = map[string]string{id(2, arm): "other"}
	w.plan()
	w.expectLaunching(1, 1, 1)
	w.Expect(w.Message).To(ContainSubstring("EC2NodeClass other"))
}

func TestBlocking(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.publish(2)
	w.launch("main", 2, health.NodeReady)
	w.spec.Blocked = []v1alpha1.ImagePattern{v1alpha1.ImagePattern(id(2, arm))}
	w.plan()
	w.expectLaunching(1, 1, 1)
	w.expectRejected(2, v1alpha1.RejectionBlocked)
	w.Expect(w.last.Delete).To(BeEmpty(), "Ready nodes leave by drift")

	w.spec.Blocked = []v1alpha1.ImagePattern{"node-*"}
	w.plan()
	w.Expect(imagesFor(&w.Rollout, "main")).To(BeEmpty())
	w.expectWaiting(v1alpha1.RolloutNoUsableRelease, unknown)

	w.spec.Blocked = nil
	w.plan()
	w.expectLaunching(2, 2, 2)
}

func TestFailureInASiblingClassWithdrawsACandidateThatAnotherVariantProved(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(30 * time.Minute)
	w.Expect(w.Candidate.Proven).To(BeTrue())
	w.seen.FailedElsewhere = map[string]string{id(2, arm): "other"}
	w.wait(time.Hour)
	w.expectLaunching(1, 1, 1)
	w.expectRejected(2, v1alpha1.RejectionWithdrawn)
}

func TestFailureInASiblingClassLeavesAProvenStableRelease(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	w.wait(time.Hour)
	w.seen.FailedElsewhere = map[string]string{id(2, amd): "other"}
	w.plan()
	w.expectLaunching(2, 2, 2)
}
