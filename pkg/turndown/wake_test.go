package turndown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

func TestWhatWakesASleepingCluster(t *testing.T) {
	for name, change := range map[string]func(*world){
		"an override":             func(w *world) { w.override(awake, w.Now.Add(time.Hour)) },
		"deletion":                func(w *world) { w.Schedule.DeletionTimestamp = new(metav1.NewTime(w.Now)) },
		"a dry run":               func(w *world) { w.Schedule.Spec.DryRun = true },
		"an invalid wake":         func(w *world) { w.Schedule.Spec.Wake = "0 5 30 2 *" },
		"an invalid zone":         func(w *world) { w.Schedule.Spec.TimeZone = "Mars/Olympus" },
		"an invalid timeout":      func(w *world) { w.Schedule.Spec.DrainTimeout = "99999999d" },
		"an invalid selector":     func(w *world) { w.Schedule.Spec.NodePoolSelector.MatchLabels = map[string]string{"not a key": ""} },
		"a morning that was lost": func(w *world) { w.Now = at("2026-03-06T11:00:00Z") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, keepOne)
			w.runAt(evening)
			w.expect(asleep, turndown.ReasonAsleep)
			change(w)
			w.run()
			w.expectDaytime()
		})
	}
}

func TestDeselectingWakesOnlyThatTarget(t *testing.T) {
	for name, deselect := range map[string]func(*world){
		"by the spec":                 func(w *world) { w.Schedule.Spec.AutoScalingGroupSelectorTerms = nil },
		"by taking the cluster's tag": func(w *world) { w.group("dns").Tags = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, keepOne)
			w.runAt(evening)
			deselect(w)
			w.run()
			w.expect(asleep, turndown.ReasonAsleep)
			w.Expect(w.group("dns").Size).To(Equal(nodegroup.Size{Min: 1, Max: 5, Desired: 3}))
			w.Expect(w.Schedule.SleepingGroups()).To(ConsistOf(HaveField("Name", "karpenter")))
			w.Expect(w.NodePools[0].Annotations).To(HaveKey(apis.AsleepUntilAnnotationKey))

			w.Schedule.Spec.NodePoolSelector = nil
			w.run()
			w.Expect(w.NodePools[0].Annotations).To(BeEmpty())
			w.Expect(w.group("karpenter").Size.Desired).To(BeEquivalentTo(1))
		})
	}
}

func TestPoolsWaitForGroupsButNotForEver(t *testing.T) {
	w := newWorld(t, keepOne)
	w.runAt(evening)
	w.joins = false
	w.runAt(morning)
	w.expect(waking, turndown.ReasonAwaitingNodes)
	w.Expect(w.NodePools[0].Annotations).To(HaveKey(apis.AsleepUntilAnnotationKey))
	w.runAt("2026-03-04T05:15:00Z")
	w.expectDaytime()
	w.Expect(w.alerts).To(ConsistOf(turndown.ReasonNodesMissing))
}

func TestPoolsWakeWithoutAWSAndTheSavedSizesAreKept(t *testing.T) {
	w := newWorld(t, keepOne)
	w.runAt(evening)
	w.GroupsErr = errThrottled
	w.run()
	w.expect(asleep, turndown.ReasonAsleep)
	w.expectNotReady(v1alpha1.ReasonRetrying, "throttled")

	w.override(awake, at(morning))
	w.runAt("2026-03-03T22:00:00Z")
	w.Expect(w.NodePools[0].Annotations).To(HaveKeyWithValue(apis.AsleepUntilAnnotationKey, "2026-03-03T22:15:00Z"))
	w.runAt("2026-03-03T22:15:00Z")
	w.expect(waking, v1alpha1.ReasonRetrying)
	w.Expect(w.NodePools[0].Annotations).To(BeEmpty())
	w.GroupsErr = nil
	w.run()
	w.expectDaytime()
}

func TestAGroupThatWasNeverTouchedIsLetGoWithoutAWS(t *testing.T) {
	w := newWorld(t, keepOne)
	w.Now = at(evening)
	w.pass()
	w.Expect(w.Schedule.Status.NodeGroups).To(HaveEach(HaveField("Saved", BeNil())))
	w.GroupsErr, w.Schedule.DeletionTimestamp = errThrottled, new(metav1.NewTime(w.Now))
	w.Expect(turndown.Decide(w.observe()).Owes()).To(BeFalse())
}

func TestWakingNeverTakesNodesAway(t *testing.T) {
	w := newWorld(t, keepOne)
	w.runAt(evening)
	w.group("dns").Size = nodegroup.Size{Min: 6, Max: 8, Desired: 6}
	w.runAt(morning)
	w.Expect(w.group("dns").Size).To(Equal(nodegroup.Size{Min: 1, Max: 8, Desired: 6}))
}

func TestAShrinkThatAWSShowsLateIsStillUndone(t *testing.T) {
	w := newWorld(t, keepOne)
	w.Now = at(evening)
	w.runUntil(func() bool { return len(w.NodeClaims) == 0 })
	w.override(awake, at(morning))
	w.pass()
	w.group("dns").Size.Min = 0
	w.run()
	w.expectDaytime()
}

func TestAGroupDeletedOvernightIsLetGo(t *testing.T) {
	w := newWorld(t, keepOne)
	w.runAt(evening)
	w.Groups = w.Groups[:1]
	w.runAt(morning)
	w.expect(awake, turndown.ReasonAwake)
	w.Expect(w.alerts).To(ConsistOf(turndown.ReasonGroupGone))
}

func TestTheUsersPauseAndCordonOutlastTheNight(t *testing.T) {
	w := newWorld(t, keepOne)
	w.NodePools[0].Annotations[apis.PausedUntilAnnotationKey] = "2027-01-01T00:00:00Z"
	node := w.addNode("other")
	node.Spec.Unschedulable = true
	w.runAt(evening)
	w.runAt(morning)
	w.Expect(w.NodePools[0].Annotations).To(Equal(map[string]string{apis.PausedUntilAnnotationKey: "2027-01-01T00:00:00Z"}))
	w.Expect(node.Spec.Unschedulable).To(BeTrue())
}
