package turndown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

func TestAScheduleThatWouldStrandTheControllerIsRefused(t *testing.T) {
	for essential, pods := range map[string][]string{"the controller": {"karpenter-0", "karpenter-1"}, "cluster DNS": {"coredns-0", "coredns-1"}} {
		t.Run(essential, func(t *testing.T) {
			w := newWorld(t, keepOne)
			for _, name := range pods {
				w.pod(name).Spec.NodeName, w.pod(name).Spec.NodeSelector = w.NodeClaims[0].Name, map[string]string{"role": "apps"}
			}
			w.runAt(evening)
			w.expect(awake, turndown.ReasonStrandsController)
			w.expectNotReady(turndown.ReasonStrandsController, essential+" runs only in selected NodePools, such as apps")
			w.Expect(w.taken).To(BeEmpty())
		})
	}
}

func TestTwoSchedulesDoNotCountOnEachOthersPools(t *testing.T) {
	for essential, pod := range map[string]string{"the controller": "karpenter-", "cluster DNS": "coredns-"} {
		t.Run(essential, func(t *testing.T) {
			w := newWorld(t, keepOne)
			w.addPool("batch", 1)
			w.Nodes[len(w.Nodes)-1].Labels["role"] = "apps"
			for name, claim := range map[string]int{pod + "0": 0, pod + "1": 3} {
				w.pod(name).Spec.NodeName, w.pod(name).Spec.NodeSelector = w.NodeClaims[claim].Name, map[string]string{"role": "apps"}
			}
			other := w.Schedule.DeepCopy()
			other.Name, other.Spec.NodeGroupSelector = "other", v1alpha1.NodeGroupSelector{}
			other.Spec.NodePoolSelector.MatchLabels = map[string]string{"name": "batch"}
			w.Schedule.Spec.NodePoolSelector.MatchLabels = map[string]string{"name": "apps"}
			w.Others = append(w.Others, other)
			w.runAt(evening)
			w.expectNotReady(turndown.ReasonStrandsController, essential+" runs only in selected NodePools, such as apps")
			w.Expect(w.taken).To(BeEmpty())
		})
	}
}

func TestRivalSchedules(t *testing.T) {
	for name, test := range map[string]struct {
		rival func(*v1alpha1.TurndownSchedule)
		wins  bool
	}{
		"an older one wins":           {func(*v1alpha1.TurndownSchedule) {}, true},
		"a younger one loses":         {func(s *v1alpha1.TurndownSchedule) { s.CreationTimestamp.Time = at(morning) }, false},
		"an older dry run is void":    {func(s *v1alpha1.TurndownSchedule) { s.Spec.DryRun = true }, false},
		"an older invalid one is too": {func(s *v1alpha1.TurndownSchedule) { s.Spec.Wake = "never" }, false},
		"any keeps what it has not yet woken": {func(s *v1alpha1.TurndownSchedule) {
			s.Spec.DryRun = true
			s.Status.NodeGroups = []v1alpha1.SleepingNodeGroup{{NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: "dns"}}}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, keepOne)
			rival := w.Schedule.DeepCopy()
			rival.Name, rival.CreationTimestamp.Time = "rival", w.Now.Add(-time.Hour)
			rival.Spec.NodePoolSelector, rival.Spec.ManagedNodeGroupSelectorTerms = nil, nil
			test.rival(rival)
			w.Others = append(w.Others, rival)
			w.runAt(evening)
			w.expect(asleep, turndown.ReasonAsleep)
			w.Expect(w.group("dns").Instances).To(HaveLen(lo.Ternary(test.wins, 3, 1)))
			if test.wins {
				w.expectNotReady(v1alpha1.ReasonConflict, "AutoScalingGroup/dns belongs to TurndownSchedule rival")
			}
		})
	}
}

func TestADryRunListsWhatARealOneRemoves(t *testing.T) {
	for _, mode := range []v1alpha1.TurndownMode{keepOne, toZero} {
		w := newWorld(t, mode)
		w.Schedule.Spec.DryRun = true
		w.runAt(evening)
		w.expect(awake, turndown.ReasonDryRun)
		w.Expect(w.taken).To(BeEmpty())
		before, listed := w.nodeNames(), w.Schedule.Status.DryRun

		w.Schedule.Spec.DryRun = false
		w.run()
		w.Expect(lo.FlatMap(listed, func(target v1alpha1.TurndownTarget, _ int) []string { return target.Nodes })).To(ConsistOf(lo.Without(before, w.nodeNames()...)))
		w.Expect(lo.SumBy(listed, func(target v1alpha1.TurndownTarget) int { return int(target.Keep) })).To(Equal(len(w.Nodes)))
		w.Expect(w.Schedule.Status.DryRun).To(BeEmpty())
	}
}

func TestWarnings(t *testing.T) {
	otherPool := func(w *world, taints ...corev1.Taint) {
		w.Schedule.Spec.NodePoolSelector.MatchLabels = map[string]string{"name": "apps"}
		pool := w.addPool("other", 0)
		pool.Spec.Template.Labels, pool.Spec.Template.Spec.Taints = map[string]string{"role": "apps"}, taints
	}
	for name, test := range map[string]struct {
		given   func(*world)
		warning string
	}{
		"none": {func(*world) {}, ""},
		"a pool that would take the pods": {func(w *world) { otherPool(w) },
			"NodePool other is not selected, and would launch nodes for evicted pods such as those of ReplicaSet default/web"},
		"a tainted pool":           {func(w *world) { otherPool(w, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}) }, ""},
		"a pool with other labels": {func(w *world) { otherPool(w); w.NodePools[1].Spec.Template.Labels = nil }, ""},
		"a static pool":            {func(w *world) { otherPool(w); w.NodePools[1].Spec.Replicas = new(int64(1)) }, ""},
		"a mistyped group":         {func(w *world) { w.Schedule.Spec.AutoScalingGroupSelectorTerms[0].Name = "dnss" }, "AutoScalingGroup/dnss is not a group"},
		"a selector that matches nothing": {func(w *world) {
			w.NodePools[0].Spec.Replicas, w.Schedule.Spec.NodePoolSelector = new(int64(1)), &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
		}, "matches no NodePool"},
		"no DNS":              {func(w *world) { w.pod("coredns-0").Labels, w.pod("coredns-1").Labels = nil, nil }, "no node is kept for cluster DNS"},
		"a floating template": {func(w *world) { w.group("dns").Launch.Template.Version = nodegroup.VersionLatest }, "launches from $Latest"},
		"a mistyped year":     {func(w *world) { w.override(asleep, at("2062-03-04T12:00:00Z")) }, "this sleep lasts until 2062"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, keepOne)
			test.given(w)
			if w.pass(); test.warning == "" {
				w.Expect(w.Schedule.Status.Warnings).To(BeEmpty())
			} else {
				w.Expect(w.Schedule.Status.Warnings).To(ConsistOf(ContainSubstring(test.warning)))
			}
		})
	}
}

func TestAGroupsNameStaysOneWordInAWakeCommand(t *testing.T) {
	const name = `-it's $(dns); "x"`
	w := newWorld(t, keepOne)
	w.group("dns").Name, w.Schedule.Spec.AutoScalingGroupSelectorTerms[0].Name = name, name
	w.runAt(evening)
	w.Expect(w.Schedule.Status.WakeCommands).To(ContainElement(ContainSubstring(` --auto-scaling-group-name='-it'\''s $(dns); "x"' --min-size`)))
}
