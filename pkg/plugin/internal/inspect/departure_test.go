package inspect

import (
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/release"
)

func (f *fixture) addRollout(reason v1alpha1.RolloutReason) {
	f.AMIPolicies = []*v1alpha1.AMIPolicy{{ObjectMeta: called("patching"), Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{
		{Name: "default", Selection: release.SelectionOf(f.class, "1.34"), Reason: reason},
	}}}}
}

func TestDepartureRefusesWhatWouldHarm(t *testing.T) {
	const pinAlias = `^HeldRelease: .*-p '{"spec":{"amiSelectorTerms":\[{"alias":"al2023@v20261201"}\]}}'$`
	for name, test := range map[string]struct {
		arrange  func(*fixture)
		blockers []string
	}{
		"nothing of ours":       {func(*fixture) {}, nil},
		"plain userData":        {func(f *fixture) { f.class.Spec.UserData = new("#!/bin/sh\n") }, nil},
		"a template":            {func(f *fixture) { f.class.Spec.UserData = new("\ufeff\r\n## Template: karpenter\r\n") }, []string{"^UserDataTemplate: .*render"}},
		"on the newest release": {func(f *fixture) { f.addRollout(v1alpha1.RolloutUpToDate) }, nil},
		"a release that waits":  {func(f *fixture) { f.addRollout(v1alpha1.RolloutMinimumAge) }, []string{pinAlias}},
		"a rollback under way":  {func(f *fixture) { f.addRollout(v1alpha1.RolloutReplacingNodes) }, []string{pinAlias}},
		"a failed lookup":       {func(f *fixture) { f.addRollout(v1alpha1.RolloutLookupFailed) }, []string{pinAlias}},
		"a mark and no policy":  {func(f *fixture) { f.class.Annotations[apis.GovernedByAnnotationKey] = "AMIPolicy/gone" }, []string{pinAlias}},
		"pinned to the stable release": {func(f *fixture) {
			f.addRollout(v1alpha1.RolloutSoaking)
			f.class.Spec.AMISelectorTerms[0].Alias = "al2023@v20261201"
		}, nil},
		"pinned to another since the status was written": {func(f *fixture) {
			f.addRollout(v1alpha1.RolloutUpToDate)
			f.class.Spec.AMISelectorTerms[0].Alias = "al2023@v20261215"
		}, []string{pinAlias}},
		"selected by name": {func(f *fixture) {
			f.class.Spec.AMIFamily, f.class.Spec.AMISelectorTerms = new("Custom"), []awsv1.AMISelectorTerm{{Name: "ours-*"}}
			f.addRollout(v1alpha1.RolloutNewestRefused)
		}, []string{`-p '{"spec":{"amiFamily":"Custom","amiSelectorTerms":\[{"id":"ami-1"},{"id":"ami-2"}\]}}'$`}},
		"pinned by ID": {func(f *fixture) {
			f.class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{ID: "ami-1"}, {ID: "ami-2"}}
			f.addRollout(v1alpha1.RolloutReplacingNodes)
		}, nil},
		"no controller to answer": {func(f *fixture) {
			f.Schedules = []*v1alpha1.TurndownSchedule{{ObjectMeta: called("night"),
				Status: v1alpha1.TurndownScheduleStatus{State: v1alpha1.TurndownStateAsleep, HandedOverAt: new(ago(0)), WakeCommands: []string{"aws one", "aws two"}}}}
		}, []string{"^ControllerAsleep: .*aws one && aws two$"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.arrange(f)
			NewWithT(t).Expect(lines(f.Departure().Blockers)).To(matchAll(test.blockers))
		})
	}
}

func TestDepartureRemovesOnlyWhatIsOurs(t *testing.T) {
	g, f := NewWithT(t), newFixture(t)
	kept := map[string]string{apis.PausedUntilAnnotationKey: "2027-01-01T00:00:00Z", apis.DriftRequestSeenAnnotationKey: "seen"}
	f.pool.Annotations = lo.Assign(kept, map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/weekend", apis.AsleepUntilAnnotationKey: "2027-01-01T00:00:00Z"})
	f.node.Annotations[apis.CordonedByAnnotationKey], f.node.Spec.Unschedulable = "DriftPolicy/weekend", true
	f.node.Spec.Taints = []corev1.Taint{{Key: apis.DriftedTaintKey}, {Key: "dedicated"}}
	f.Nodes[1].Spec.Unschedulable = true
	f.addDriftPolicy(saturdays)
	f.drift()
	f.Schedules = []*v1alpha1.TurndownSchedule{{ObjectMeta: called("night")}}

	plan := f.Departure()
	g.Expect(plan.Deletions).To(HaveExactElements(HaveField("Target", "TurndownSchedule/night"), HaveField("Target", "DriftPolicy/weekend")))
	g.Expect(plan.Cleanups).To(HaveExactElements(
		HaveField("Cleaned.GetAnnotations()", kept),
		HaveField("Cleaned.Spec", corev1.NodeSpec{ProviderID: f.node.Spec.ProviderID, Taints: []corev1.Taint{{Key: "dedicated"}}}),
	))
	g.Expect(lines(plan.Consequences)).To(matchAll([]string{"^DriftReleased: .*1 drifted node", "^PauseIgnored"}))
}
