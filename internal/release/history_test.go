package release

import (
	"errors"
	"slices"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// keepHistory has the world record its rollout in revisions after each plan, as the controller does.
func (w *world) keepHistory() *world {
	w.seen.History, w.seen.SpecDigest = &History{}, "spec-1"
	w.plan()
	return w
}

func (w *world) writes(events []Event) revision.Writes {
	class := revision.Class{Name: w.Name, Policy: "policy", Rollout: w.DeepCopy(), Nodes: w.seen.Nodes, Events: map[string][]v1alpha1.RevisionEvent{}}
	for _, event := range events {
		class.Events[event.Revision] = append(class.Events[event.Revision], v1alpha1.RevisionEvent{Time: kube.Stamp(w.now), Reason: event.Reason, Message: event.Message})
	}
	return revision.Record(class, w.seen.History.Revisions, w.now)
}

func (w *world) record() {
	if w.seen.History == nil || w.seen.History.Err != nil {
		return
	}
	writes := w.writes(w.last.Events)
	w.seen.History.Revisions = slices.DeleteFunc(w.seen.History.Revisions, func(stored *v1alpha1.NodeClassRevision) bool {
		return revision.Find(writes.Save, stored.Name) != nil || revision.Find(writes.Delete, stored.Name) != nil
	})
	w.seen.History.Revisions = append(w.seen.History.Revisions, writes.Save...)
}

// class has the nth release in its status.amis.
func (w *world) class(n int) *awsv1.EC2NodeClass {
	class := classOn(n)
	class.UID = w.UID
	return class
}

// recreatePolicy loses the status.
func (w *world) recreatePolicy(class *awsv1.EC2NodeClass) {
	rollout, waitingFor := Start(&v1alpha1.AMIPolicy{Spec: w.spec}, class, w.seen, w.now)
	w.ExpectWithOffset(1, waitingFor).To(BeEmpty())
	w.Rollout = *rollout
	w.plan()
}

// revisionOf returns the latest revision of the nth release.
func (w *world) revisionOf(n int) *v1alpha1.NodeClassRevision {
	stored, _, found := lo.FindLastIndexOf(w.seen.History.Revisions, func(stored *v1alpha1.NodeClassRevision) bool { return stored.Spec.Release == name(n) })
	w.ExpectWithOffset(1, found).To(BeTrue())
	return stored
}

func (w *world) annotate(stored *v1alpha1.NodeClassRevision, rejected bool) {
	stored.Annotations = lo.Ternary(rejected, map[string]string{apis.RejectedAnnotationKey: "CVE"}, nil)
	w.plan()
}

func (w *world) timeline(n int) []string {
	return lo.Map(w.revisionOf(n).Spec.Timeline, func(event v1alpha1.RevisionEvent, _ int) string { return event.Reason })
}

func TestTimelineTellsAReleasesWholeLife(t *testing.T) {
	w := newWorld(t, canary()).keepHistory()
	w.spec.Approval = v1alpha1.ApprovalManual
	old := w.launch("canary", 1, health.NodeReady)
	w.publish(2)
	node := w.launch("canary", 2, health.NodeReady)
	w.wait(time.Hour)
	w.spec.Approved = patterns(2)
	w.plan()
	w.remove(old)
	w.annotate(w.revisionOf(2), true)
	w.remove(node)
	w.Expect(w.timeline(2)).To(Equal([]string{
		"ReleaseSeen", "StageEntered", "StagePassed", "ReleaseApproved", "ReleasePromoted", "OnEveryNode", "ReleaseRejected", "OnNoNode",
	}))
	w.Expect(w.timeline(1)).To(Equal([]string{"ReleaseSeen", "Stable", "OnEveryNode", "Previous", "OnNoNode", "RolledBack"}))
}

func TestRejectedAnnotationHoldsUntilItIsRemoved(t *testing.T) {
	for place, spec := range map[string]v1alpha1.AMIPolicySpec{"waiting": {MinimumAge: "1h"}, "candidate": canary(), "stable": {}} {
		t.Run(place, func(t *testing.T) {
			w := newWorld(t, spec).keepHistory()
			w.publish(2)
			rejected := w.revisionOf(2)
			w.annotate(rejected, true)
			w.seen.SpecDigest = "edited"
			w.wait(day)
			w.expectLaunching(1, 1, 1)
			w.expectRejected(2, v1alpha1.RejectionManual)
			w.Expect(w.Message).To(ContainSubstring("CVE"))

			w.annotate(revision.Find(w.seen.History.Revisions, rejected.Name), false)
			w.Expect(imagesFor(&w.Rollout, "canary")).To(Equal(images(2)))
		})
	}
}

func TestRejectionOutlastsTheLossOfItsRevision(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
	w.publish(2)
	w.annotate(w.revisionOf(2), true)
	w.seen.History = &History{Err: errors.New("forbidden")}
	w.plan()
	w.seen.History = &History{}
	w.wait(day)
	w.expectLaunching(1, 1, 1)
	w.Expect(w.revisionOf(2).Annotations).To(HaveKeyWithValue(apis.RejectedAnnotationKey, "CVE"))
}

func TestUnblockedReleaseReturnsAlthoughANewerOneWasRejected(t *testing.T) {
	w := newWorld(t, canary()).keepHistory()
	w.publish(2)
	node := w.launch("canary", 2, health.NodeReady)
	w.wait(time.Hour)
	w.publish(3)
	w.remove(append(w.fail(3), node)...)
	w.spec.Blocked = patterns(2)
	w.annotate(w.revisionOf(2), true)
	w.expectLaunching(1, 1, 1)
	w.expectRejected(2, v1alpha1.RejectionBlocked)

	w.spec.Blocked = nil
	w.plan()
	w.expectRejected(2, v1alpha1.RejectionManual)
	w.annotate(w.revisionOf(2), false)
	w.expectLaunching(2, 1, 1)
	w.Expect(w.Rejected).To(ConsistOf(HaveField("Name", name(3))))
}

func TestUnblockedReleaseThatIsOlderThanTheStableOneStaysOut(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
	w.publish(2)
	w.spec.Blocked = patterns(2)
	w.plan()
	w.publish(3)
	w.spec.Blocked = nil
	w.plan()
	w.expectLaunching(3, 3, 3)
	w.expectRejected(2, v1alpha1.RejectionRetried)
}

func TestRevisionsNameWorksInTheSpec(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{MinimumAge: "3d", Approval: v1alpha1.ApprovalManual}).keepHistory()
	w.publish(2)
	named := []v1alpha1.ImagePattern{v1alpha1.ImagePattern(w.revisionOf(2).Name)}
	w.spec.Expedited, w.spec.Approved = named, named
	w.plan()
	w.expectLaunching(2, 2, 2)
	w.spec.Blocked = named
	w.wait(time.Minute)
	w.expectLaunching(1, 1, 1)
}

func TestNothingAdvancesWithoutHistoryButRollbacksHappen(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
	w.publish(2)
	w.seen.History.Err = errors.New("forbidden")
	w.publish(3)
	w.expectLaunching(2, 2, 2)
	w.expectWaiting(v1alpha1.RolloutHistoryUnavailable, unknown)
	w.spec.Blocked = patterns(2)
	w.plan()
	w.expectLaunching(1, 1, 1)
}

func TestUrgentPassesTheWindowButNotAPause(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{Maintenance: saturdays(), Paused: true})
	w.seen.UrgentUntil = words.Time(w.now.Add(time.Hour))
	w.publish(2)
	w.expectLaunching(1, 1, 1)
	w.spec.Paused = false
	w.plan()
	w.expectLaunching(2, 2, 2)

	w.wait(time.Hour)
	w.publish(3)
	w.expectLaunching(2, 2, 2)
	w.seen.UrgentUntil = "tonight"
	w.plan()
	w.Expect(w.Message).To(ContainSubstring("urgent-until annotation is ignored"))
}

func TestResumingFollowsTheNodesWhereTheRevisionsAreBehind(t *testing.T) {
	for title, c := range map[string]struct {
		launching, running, want int
	}{
		"status.amis lags a promotion":          {1, 1, 2},
		"Karpenter resolved it, for no node":    {4, 2, 2},
		"the nodes have moved on":               {4, 4, 4},
		"the nodes are on the rejected release": {3, 3, 2},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
			w.publish(2)
			w.spec.MinimumAge = "3d"
			w.publish(3)
			w.annotate(w.revisionOf(3), true)
			w.publish(4)
			w.launch("main", c.running, health.NodeReady)
			w.recreatePolicy(w.class(c.launching))
			w.expectLaunching(c.want, c.want, c.want)
			w.expectRejected(3, v1alpha1.RejectionManual)
		})
	}
}

func TestRestoreWaitsForEveryRevisionButNotForEver(t *testing.T) {
	w := newWorld(t, canary()).keepHistory()
	w.publish(2)
	class, policy := w.class(1), &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: kube.Stamp(w.now)}}
	class.Annotations = map[string]string{apis.StableRevisionAnnotationKey: w.Stable.Revision}
	for _, restored := range [][]*v1alpha1.NodeClassRevision{nil, {w.revisionOf(1)}, {w.revisionOf(2)}} {
		w.seen.History = &History{Revisions: restored}
		rollout, waitingFor := Start(policy, class, w.seen, w.now)
		w.Expect(rollout).To(BeNil())
		w.Expect(waitingFor).To(ContainSubstring("to be restored"))
		rollout, _ = Start(policy, class, w.seen, w.now.Add(10*time.Minute))
		w.Expect(rollout.Stable.Name).To(Equal(name(1)))
	}
}

func TestStatusFromABackupGivesWayToTheRevisions(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
	w.PolicyUID = "before"
	restored := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{UID: "after"}, Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{*w.DeepCopy()}}}
	w.publish(2)
	w.Expect(RolloutOf(restored, w.class(2))).To(BeNil())
	rollout, _ := Start(restored, w.class(2), w.seen, w.now)
	w.Expect(rollout.Stable.Name).To(Equal(name(2)))
}

func TestOldRevisionsGoAndThoseInReachStay(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{}).keepHistory()
	w.launch("main", 1, health.NodeReady)
	for n := 2; n <= 120; n++ {
		w.publish(n)
		w.wait(time.Hour)
	}
	w.Expect(w.seen.History.Revisions).To(HaveLen(100))
	w.wait(401 * day)
	w.Expect(w.seen.History.Revisions).To(ConsistOf(w.revisionOf(1), w.revisionOf(119), w.revisionOf(120)))
}
