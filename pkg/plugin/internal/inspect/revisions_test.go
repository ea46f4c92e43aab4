package inspect

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var holidays = &v1alpha1.Maintenance{Freezes: []v1alpha1.Freeze{{Start: "2026-12-20T00:00:00Z", End: "2027-01-04T00:00:00Z"}}}

// governed is a fixture whose nodes run v2, the stable release of a policy. Only node a says from which revision.
type governed struct {
	*fixture
	policy  *v1alpha1.AMIPolicy
	rollout *v1alpha1.Rollout
}

func newGoverned(t *testing.T) *governed {
	f := &governed{fixture: newFixture(t), policy: &v1alpha1.AMIPolicy{ObjectMeta: called("prod")}}
	previous, stable := f.record("v1", "ami-0"), f.record("v2", "ami-1")
	f.policy.Status.NodeClasses = []v1alpha1.Rollout{{
		Name: "default", UID: f.class.UID, Selection: ami.SelectionOf(f.class, ""), Reason: v1alpha1.RolloutUpToDate, Stable: &stable, Previous: []v1alpha1.Release{previous},
	}}
	f.AMIPolicies, f.rollout = []*v1alpha1.AMIPolicy{f.policy}, &f.policy.Status.NodeClasses[0]
	f.launchedFrom(stable)
	return f
}

// record stores a revision with the class's present spec.
func (f *governed) record(name, imageID string, edits ...string) v1alpha1.Release {
	stored := &v1alpha1.NodeClassRevision{ObjectMeta: called(lo.Ternary(len(edits) > 0, name, "default-"+name)), Spec: v1alpha1.NodeClassRevisionSpec{
		NodeClass: "default", Release: name, Images: []v1alpha1.Image{{ID: imageID}}, Edits: edits,
		NodeClassSpec: classspec.Encode(f.class.Spec), SpecDigest: classspec.Digest(f.class.Spec),
		Progress: v1alpha1.RevisionProgress{Policy: "prod"}, Timeline: []v1alpha1.RevisionEvent{{Time: ago(time.Duration(9-len(f.Revisions)) * time.Hour)}},
	}}
	f.Revisions = append(f.Revisions, stored)
	return revision.ReleaseOf(stored)
}

func (f *governed) launchedFrom(r v1alpha1.Release) {
	f.claim.Annotations[apis.RevisionAnnotationKey], f.claim.Annotations[apis.SpecDigestAnnotationKey] = r.Revision, r.SpecDigest
}

func (f *governed) stageEdit() v1alpha1.Release {
	f.class.Spec.UserData = new("typo")
	f.rollout.Candidate = &v1alpha1.Candidate{Release: f.record("default-ed17", "ami-1", "userData"), NodePools: []string{"web"}}
	return f.rollout.Candidate.Release
}

func (f *governed) rejectEdit() {
	edit := f.stageEdit()
	f.launchedFrom(edit)
	f.rollout.Candidate = nil
	f.rollout.Rejected = []v1alpha1.Rejection{{Name: edit.Name, Revision: edit.Revision, SpecDigest: edit.SpecDigest, Edits: edit.Edits, Reason: v1alpha1.RejectionUnhealthy}}
}

func (f *governed) rollBack() {
	f.rollout.Rejected = []v1alpha1.Rejection{{Name: "v2", Revision: "default-v2", ImageIDs: []string{"ami-1"}, Reason: v1alpha1.RejectionManual}}
	f.rollout.Stable, f.rollout.Previous = &f.rollout.Previous[0], nil
	f.drift()
}

func (f *governed) freeze() {
	f.DriftPolicies = []*v1alpha1.DriftPolicy{{ObjectMeta: called("holidays"), Spec: v1alpha1.DriftPolicySpec{Maintenance: holidays}}}
}

func (f *governed) beUrgent() {
	f.policy.Annotations[apis.UrgentUntilAnnotationKey] = "2026-12-25T16:00:00Z"
}

func describeMoves(moves []Move) []string {
	return lo.Map(moves, func(m Move, _ int) string {
		return fmt.Sprint(m.Target, " ", m.Nodes, " ", m.From, " > ", m.To, " ", m.Changes)
	})
}

func TestForecast(t *testing.T) {
	g, f := NewWithT(t), newGoverned(t)
	f.freeze()
	f.addMachine("c")
	f.policy.Spec = v1alpha1.AMIPolicySpec{Maintenance: holidays, Paused: true, Approval: v1alpha1.ApprovalManual}
	f.pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "10%"}, {Nodes: "0"}}
	binding := &v1alpha1.NodeGroupBinding{ObjectMeta: called("system"), Spec: v1alpha1.NodeGroupBindingSpec{Maintenance: holidays, Paused: true}}
	binding.Spec.NodeClassRef.Name, f.Bindings = "default", []*v1alpha1.NodeGroupBinding{binding}
	binding.Status.Groups = []v1alpha1.NodeGroupStatus{
		{NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: "own"}, CurrentAMI: "ami-1", Instances: 2},
		{NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindManaged, Name: "eks"}, CurrentAMI: "ami-1", Instances: 3, CannotDowngrade: true},
	}
	back := []Shift{{Rollout: *f.rollout, Stable: &f.rollout.Previous[0]}}

	forecast := f.Forecast(f.policy, back)
	g.Expect(describeMoves(forecast.Moves)).To(HaveExactElements(
		"NodePool/web 1 v2 (default-v2) > v1 (default-v1) [image]", "NodePool/web 2 v2 > v1 (default-v1) [image]", "AutoScalingGroup/own 2 v2 > v1 [image]"))
	g.Expect(lines(forecast.Delays)).To(matchAll([]string{"DriftPolicy holidays is frozen, and next opens at 2027-01-04", "NodeGroupBinding system is frozen"}))
	g.Expect(lines(forecast.Blocks)).To(matchAll([]string{`budgets\[1\] .* allows none`, "NodeGroupBinding system is paused"}))
	g.Expect(lines(forecast.Stuck)).To(matchAll([]string{"/eks stays on v2"}))

	forward := []Shift{{Rollout: *f.rollout, Stable: new(f.record("v3", "ami-3")), Advances: true}}
	forecast = f.Forecast(f.policy, forward)
	g.Expect(forecast.Stuck).To(BeEmpty())
	g.Expect(lines(forecast.Delays)).To(matchAll([]string{"AMIPolicy prod", "DriftPolicy holidays", "NodeGroupBinding system"}))

	f.beUrgent()
	forecast = f.Forecast(f.policy, forward)
	g.Expect(forecast.Delays).To(BeEmpty())
	g.Expect(lines(forecast.Blocks)).To(matchAll([]string{"ami resume prod", "ami approve prod v3", "allows none", "system is paused"}))
}

func TestExplainNamesRevisions(t *testing.T) {
	classDrift := func(f *governed) {
		set(f.claim, karpv1.ConditionTypeDrifted, metav1.ConditionTrue, "NodeClassDrift", "")
	}
	for name, c := range map[string]struct {
		given           func(*governed)
		versions, cause string
	}{
		"current":     {func(*governed) {}, "v2 (default-v2) <nil> []", ""},
		"rolled back": {(*governed).rollBack, "v2 (default-v2) v1 (default-v1) [image]", "it runs v2, which was rolled back. It returns to v1"},
		"launched before revisions": {func(f *governed) { f.rollBack(); clear(f.claim.Annotations) },
			"v2 v1 (default-v1) [image]", "it runs v2, which was rolled back"},
		"an edit": {func(f *governed) { f.stageEdit(); classDrift(f) }, "v2 (default-v2) default-ed17 [userData]", "EC2NodeClass default changed: userData"},
		"a rejected edit that is called by its images": {func(f *governed) {
			f.rejectEdit()
			f.Revisions[2].Spec.Release, f.rollout.Rejected[0].Name = "v2", "v2"
			classDrift(f)
		}, "v2 (default-ed17) v2 (default-v2) [userData]", "it runs default-ed17, which was rolled back. It returns to default-v2"},
		"a rejected edit": {func(f *governed) { f.rejectEdit(); classDrift(f) }, "default-ed17 v2 (default-v2) [userData]", "it runs default-ed17, which was rolled back. It returns to v2"},
	} {
		t.Run(name, func(t *testing.T) {
			g, f := NewWithT(t), newGoverned(t)
			c.given(f)
			e := f.Explain(f.machineOf(f.claim))
			g.Expect(fmt.Sprint(e.Runs, e.Gets, e.Changes)).To(Equal(c.versions))
			g.Expect(lines(e.Causes)).To(matchAll(lo.Compact([]string{c.cause})))
			g.Expect(f.Overview().Moves).To(lo.Ternary(c.cause == "", BeEmpty(), Not(BeEmpty())))
		})
	}
}

func TestOnlyAChosenNodeGetsTheCandidate(t *testing.T) {
	f := newGoverned(t)
	f.stageEdit()
	f.rollout.Candidate.NodePools, f.rollout.Candidate.Canaries = nil, &v1alpha1.Canaries{NodePools: []string{"web"}, Chosen: []string{"web-b"}}
	NewWithT(t).Expect(describeMoves(f.Overview().Moves)).To(HaveExactElements("NodePool/web 1 v2 > default-ed17 [userData]"))
}

func TestNotices(t *testing.T) {
	for says, given := range map[string]func(*governed){
		"^Urgent: .* until 2026-12-25T16:00:00Z": (*governed).beUrgent,
		"^HistoryNotRecorded: .*no CRD": func(f *governed) {
			set(f.policy, v1alpha1.AMIPolicyConditionHistoryRecorded, metav1.ConditionFalse, "CRDMissing", "no CRD")
		},
		"^PolicyMissing: .* until 2026-12-25T12:07:00Z.*al2023@v20261201": func(f *governed) {
			f.AMIPolicies = nil
			f.class.Annotations = map[string]string{apis.GovernedByAnnotationKey: "AMIPolicy/prod", apis.PolicyMissingSinceAnnotationKey: "AMIPolicy/2026-12-25T11:57:00Z"}
		},
	} {
		g, f := NewWithT(t), newGoverned(t)
		g.Expect(f.Overview().Notices).To(BeEmpty())
		given(f)
		g.Expect(lines(f.Overview().Notices)).To(matchAll([]string{says}))
		g.Expect(lines(f.Explain(f.machineOf(f.claim)).Notes)).To(matchAll([]string{says}))
		g.Expect(f.Diagnose(Installation{})).To(And(ContainElement(Check{SeverityWarning, f.notices()[0]}), Not(ContainElement(HaveField("Severity", SeverityProblem)))))
	}
}

func TestAWindowDoesNotHoldAnUrgentReplacement(t *testing.T) {
	g, f := NewWithT(t), newGoverned(t)
	f.freeze()
	f.beUrgent()
	f.drift()
	g.Expect(f.Explain(f.machineOf(f.claim)).State).To(Equal(NodeHeld), "the policy does not ask for this one")
	f.rollBack()
	g.Expect(f.Explain(f.machineOf(f.claim)).State).To(Equal(NodeDue))
}

func TestDepartureRefusesAnEditThatIsNotStable(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*governed)
		says  string
	}{
		"none":       {func(*governed) {}, ""},
		"unfinished": {func(f *governed) { f.stageEdit() }, "edit to userData that has not passed its stages.*nodeclassrevision default-v2"},
		"rejected":   {(*governed).rejectEdit, "edit to userData that was rejected"},
		"reverted":   {func(f *governed) { f.rejectEdit(); f.class.Spec.UserData = nil }, ""},
		"a rejected pin": {func(f *governed) {
			f.rollout.Rejected = []v1alpha1.Rejection{{Edits: []string{"amiSelectorTerms"}, Selection: f.rollout.Selection, Reason: v1alpha1.RejectionUnhealthy}}
		}, "edit to amiSelectorTerms that was rejected"},
		"its policy has gone": {func(f *governed) {
			f.class.Annotations = map[string]string{apis.SpecDigestAnnotationKey: f.rollout.Stable.SpecDigest, apis.StableRevisionAnnotationKey: "default-v2"}
			f.AMIPolicies, f.class.Spec.UserData = nil, new("typo")
		}, "edit to userData that has not passed"},
	} {
		f := newGoverned(t)
		c.given(f)
		NewWithT(t).Expect(lines(f.Departure().Blockers)).To(matchAll(lo.Compact([]string{c.says})), name)
	}
}

func TestHistoryIsNewestFirst(t *testing.T) {
	f := newGoverned(t)
	f.stageEdit()
	NewWithT(t).Expect(lo.Map(History(f.Revisions), func(e HistoryEntry, _ int) string { return fmt.Sprint(e.Revision, e.Changes) })).To(
		HaveExactElements("default-ed17[userData]", "default-v2[images (v1 to v2)]", "default-v1[]"))
}
