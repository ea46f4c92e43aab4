package inspect

import (
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func (f *fixture) addRollout(reason v1alpha1.RolloutReason) {
	f.AMIPolicies = []*v1alpha1.AMIPolicy{{ObjectMeta: called("patching"), Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{
		{Name: "default", UID: f.class.UID, Selection: ami.SelectionOf(f.class, "1.34"), Reason: reason},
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
		"a template":            {func(f *fixture) { f.class.Spec.UserData = new("\ufeff\r\n## Template: karpenter\r\n") }, []string{"^UserDataTemplate: .*replace the example cluster name.*CA certificate.*render"}},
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
		"a policy with no status yet": {func(f *fixture) { f.AMIPolicies = []*v1alpha1.AMIPolicy{{ObjectMeta: called("new")}} }, []string{pinAlias}},
		"an edit that the status does not answer": {func(f *fixture) {
			f.addRollout(v1alpha1.RolloutUpToDate)
			f.AMIPolicies[0].Generation = 2
		}, []string{pinAlias}},
		"pinned to a release that has just been blocked": {func(f *fixture) {
			f.class.Spec.AMISelectorTerms[0].Alias = "al2023@v20261201"
			f.addRollout(v1alpha1.RolloutUpToDate)
			f.AMIPolicies[0].Spec.Blocked = []v1alpha1.ImagePattern{"v20261201"}
		}, []string{"^HeldRelease: .*blocks v20261201.*kubectl edit ec2nodeclass default$"}},
		"a rollback that the class does not show yet": {func(f *fixture) {
			f.addRollout(v1alpha1.RolloutReplacingNodes)
			f.AMIPolicies[0].Status.NodeClasses[0].Stable = &v1alpha1.Release{Images: []v1alpha1.Image{{ID: "ami-0", Name: "node-v20261101"}}}
		}, []string{`"alias":"al2023@v20261101"`}},
		"variants of two versions": {func(f *fixture) {
			f.addRollout(v1alpha1.RolloutMinimumAge)
			f.class.Status.AMIs[1].Name = "amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261101"
		}, []string{"kubectl edit ec2nodeclass default$"}},
		"a group on its way back from a bad image": {func(f *fixture) { f.addGroupOnTrial(true) }, []string{"^RevertUnfinished: .*ami-new.*ami-good"}},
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

func (f *fixture) addGroupOnTrial(takenBack bool) {
	f.Bindings = []*v1alpha1.NodeGroupBinding{{ObjectMeta: called("system"), Status: v1alpha1.NodeGroupBindingStatus{Groups: []v1alpha1.NodeGroupStatus{
		{CurrentAMI: "ami-new", LastGoodAMI: "ami-good", Change: &v1alpha1.ImageChange{AMI: "ami-new", TakenBack: takenBack}},
	}}}}
}

func TestDepartureSaysWhatWillChange(t *testing.T) {
	for name, test := range map[string]struct {
		arrange      func(*fixture)
		consequences []string
	}{
		"a policy that never closes": {func(f *fixture) { f.addDriftPolicy(v1alpha1.Maintenance{}) }, nil},
		"a window, and no drift yet": {func(f *fixture) { f.addDriftPolicy(saturdays) }, []string{"^MaintenanceLost: NodePool web"}},
		"a node that is being forced": {func(f *fixture) {
			f.addDriftPolicy(v1alpha1.Maintenance{})
			f.DriftPolicies[0].Status.NodePools = []v1alpha1.DriftPoolStatus{{Name: "web", Forcing: &v1alpha1.ForcedReplacement{Node: "a"}}}
		}, []string{"^ForceUnfinished: node a"}},
		"a paused static pool": {func(f *fixture) {
			f.pool.Spec.Replicas, f.pool.Annotations[apis.PausedUntilAnnotationKey] = new(int64(2)), "2027-01-01T00:00:00Z"
		}, []string{"^PauseIgnored: .*limits.nodes"}},
		"a request on a node": {func(f *fixture) { f.node.Annotations[apis.DriftRequestedAnnotationKey] = "true" }, []string{"^RequestIgnored: .* 1 node of"}},
		"a request on the class, for later": {func(f *fixture) { f.class.Annotations[apis.DriftRequestedAnnotationKey] = "2027-01-01T00:00:00Z" },
			[]string{"^RequestIgnored: .* 2 nodes of"}},
		"a request that is done, and other drift": {func(f *fixture) {
			f.pool.Annotations[apis.DriftRequestedAnnotationKey] = "2026-01-01T00:00:00Z"
			f.drift()
		}, nil},
		"a class on the newest release": {func(f *fixture) { f.addRollout(v1alpha1.RolloutUpToDate) }, []string{"^ReleasesUngated: .*al2023@v20261201"}},
		"a group on an untried image":   {func(f *fixture) { f.addGroupOnTrial(false) }, []string{"^ImageUnproven: .*ami-new.*ami-good"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, f := NewWithT(t), newFixture(t)
			test.arrange(f)
			g.Expect(f.Departure().Blockers).To(BeEmpty())
			g.Expect(lines(f.Departure().Consequences)).To(matchAll(test.consequences))
		})
	}
}

func TestDepartureDeletesTheLoserOfAConflictFirst(t *testing.T) {
	f := newFixture(t)
	f.Schedules = []*v1alpha1.TurndownSchedule{{ObjectMeta: called("first")}, {ObjectMeta: called("second")}, {ObjectMeta: called("zeroth")}}
	f.Schedules[1].CreationTimestamp, f.Schedules[2].CreationTimestamp = ago(time.Hour), ago(100*time.Hour)
	f.addDriftPolicy(saturdays)
	f.DriftPolicies[0].CreationTimestamp = ago(0)
	NewWithT(t).Expect(lo.Map(f.Departure().Deletions, func(step Step, _ int) string { return step.Object.GetName() })).
		To(Equal([]string{"second", "first", "zeroth", "weekend"}))
}

func TestDepartureRemovesOnlyWhatIsOurs(t *testing.T) {
	g, f := NewWithT(t), newFixture(t)
	kept := map[string]string{apis.PausedUntilAnnotationKey: "2027-01-01T00:00:00Z", apis.DriftRequestSeenAnnotationKey: "seen"}
	f.pool.Annotations = lo.Assign(kept, map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/weekend", apis.AsleepUntilAnnotationKey: "2027-01-01T00:00:00Z"})
	f.class.Annotations[apis.NodeGroupRecordAnnotation+"system"] = "{}"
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
