package inspect

import (
	"fmt"
	"strings"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const bundle = "the controller's"

// proposed has eight nodes on v20261201 of a class that had v20261101 before. Its policy stages edits to one node, and then half.
type proposed struct {
	*governed
	kubeconfigCA string
}

func newProposed(t *testing.T) *proposed {
	f := &proposed{&governed{fixture: newFixture(t), policy: &v1alpha1.AMIPolicy{ObjectMeta: called("prod")}}, bundle}
	for _, name := range strings.Split("cdefgh", "") {
		f.addMachine(name)
	}
	f.policy.Spec = v1alpha1.AMIPolicySpec{NodeClassEdits: v1alpha1.NodeClassEditsStaged, Stages: []v1alpha1.Stage{
		{Name: "one", Nodes: new(intstr.Parse("1")), Soak: "1h"}, {Name: "half", Nodes: new(intstr.Parse("50%")), Soak: "24h"},
	}}
	f.class.Status.AMIs = f.class.Status.AMIs[:1]
	previous, stable := f.revise("v20261101", "ami-0"), f.revise("v20261201", "ami-1")
	f.policy.Status.NodeClasses = []v1alpha1.Rollout{{
		Name: "default", UID: f.class.UID, Selection: ami.SelectionOf(f.class, "1.34"), SpecDigest: stable.SpecDigest, Stable: &stable, Previous: []v1alpha1.Release{previous},
	}}
	f.AMIPolicies, f.rollout = []*v1alpha1.AMIPolicy{f.policy}, &f.policy.Status.NodeClasses[0]
	for _, claim := range f.NodeClaims {
		f.stamp(claim)
	}
	f.stamp(f.class)
	return f
}

func (f *proposed) stamp(object metav1.Object) {
	object.SetAnnotations(lo.Assign(object.GetAnnotations(), map[string]string{
		awsv1.AnnotationEC2NodeClassHash: f.class.Hash(new(bundle)), awsv1.AnnotationEC2NodeClassHashVersion: awsv1.EC2NodeClassHashVersion,
	}))
}

// revise is record, with the names that the controller gives.
func (f *proposed) revise(version, imageID string, edits ...string) v1alpha1.Release {
	f.record(version, imageID, edits...)
	stored := f.Revisions[len(f.Revisions)-1]
	stored.Name, stored.Spec.Images[0].Name = revision.Name("default", []string{imageID}, stored.Spec.SpecDigest), "amazon-eks-node-al2023-x86_64-standard-1.34-"+version
	return revision.ReleaseOf(stored)
}

// tryTypo has node a run an edit that is the candidate.
func (f *proposed) tryTypo() v1alpha1.Release {
	typo(f.class)
	edit := f.revise("v20261201", "ami-1", "userData")
	f.rollout.SpecDigest, f.rollout.Candidate = edit.SpecDigest, &v1alpha1.Candidate{Release: edit, Canaries: &v1alpha1.Canaries{NodePools: []string{"web"}}}
	f.launchedFrom(edit)
	f.stamp(f.claim)
	f.stamp(f.class)
	return edit
}

func (f *proposed) impactOf(edit func(*awsv1.EC2NodeClass)) Impact {
	class := f.class.DeepCopy()
	edit(class)
	return f.Propose([]Edit{{Target: "EC2NodeClass/default", Fields: []classspec.Difference{{Path: "spec"}}, Object: class}}, f.kubeconfigCA).Impact(nil)
}

func typo(class *awsv1.EC2NodeClass)   { class.Spec.UserData = new("typo") }
func revert(class *awsv1.EC2NodeClass) { class.Spec.UserData = nil }
func pinTo(version string) func(*awsv1.EC2NodeClass) {
	return func(class *awsv1.EC2NodeClass) { class.Spec.AMISelectorTerms[0].Alias = "al2023@" + version }
}

// describeImpact gives the counts of replaced, unknown, already drifted and spared nodes, the state, and the nodes of each stage.
func describeImpact(i Impact) string {
	pool, rollout := i.NodePools[0], lo.FirstOrEmpty(i.Rollouts)
	return fmt.Sprintf("%d %d %d %d %s%v", len(pool.Replaced), len(pool.Unknown), len(pool.AlreadyDrifted), len(pool.Spared), rollout.State,
		lo.Map(rollout.Stages, func(s StageImpact, _ int) int { return s.Nodes }))
}

func TestImpactOfAnEditToAClass(t *testing.T) {
	immediate := func(f *proposed) { f.policy.Spec.NodeClassEdits = "" }
	editedEarlier := func(f *proposed) {
		f.AMIPolicies = nil
		typo(f.class)
		f.stamp(f.class)
		for _, claim := range f.NodeClaims {
			set(claim, karpv1.ConditionTypeDrifted, metav1.ConditionTrue, "NodeClassDrift", "")
		}
	}
	reserved := func(f *proposed) {
		f.AMIPolicies, f.claim.Labels[awsv1.LabelCapacityReservationID] = nil, "cr-1"
		f.class.Spec.CapacityReservationSelectorTerms = []awsv1.CapacityReservationSelectorTerm{{ID: "cr-1"}}
	}
	for name, c := range map[string]struct {
		given      func(*proposed)
		edit       func(*awsv1.EC2NodeClass)
		want, says string
	}{
		"staged":            {nil, typo, "8 0 0 0 Staged[1 3 4]", "as revision default-"},
		"not staged":        {immediate, typo, "8 0 0 0 Immediate[]", "nodeClassEdits"},
		"with no revisions": {func(f *proposed) { f.NotInstalled = []string{KindRevision} }, typo, "8 0 0 0 Immediate[]", "in effect"},
		"harmless":          {nil, func(c *awsv1.EC2NodeClass) { c.Spec.IPPrefixCount = new(int32(1)) }, "0 0 0 0 Immediate[]", "replaces no node"},
		"a new pin":         {nil, pinTo("v20261225"), "8 0 0 0 Staged[1 3 4]", "through the stages$"},
		"the present pin":   {nil, pinTo("v20261201"), "0 0 0 0 Immediate[]", ""},
		"an emergency pin":  {nil, pinTo("v20261101"), "8 0 0 0 Immediate[]", "goes back"},
		"a selector for AWS": {nil, func(c *awsv1.EC2NodeClass) {
			c.Spec.AMIFamily, c.Spec.AMISelectorTerms = new("AL2023"), []awsv1.AMISelectorTerm{{Name: "ours-*"}}
		}, "0 8 0 0 Staged[1 3 4]", "if its selector finds other images"},
		"a blocked pin":             {func(f *proposed) { f.policy.Spec.Blocked = []v1alpha1.ImagePattern{"v20261225"} }, pinTo("v20261225"), "0 0 0 0 Refused[]", "spec.blocked"},
		"a blocked pin, not staged": {func(f *proposed) { immediate(f); f.policy.Spec.Blocked = []v1alpha1.ImagePattern{"v20261225"} }, pinTo("v20261225"), "0 0 0 0 Refused[]", "new images"},
		"an expedited pin":          {func(f *proposed) { f.policy.Spec.Expedited = []v1alpha1.ImagePattern{"v20261225"} }, pinTo("v20261225"), "8 0 0 0 Staged[8]", ""},
		"a revert of the candidate": {func(f *proposed) { f.tryTypo() }, revert, "1 0 0 0 Immediate[]", "ends the trial of default-"},
		"the same, without the CA":  {func(f *proposed) { f.tryTypo(); f.kubeconfigCA = "" }, revert, "1 0 0 0 Immediate[]", ""},
		"an edit that failed before": {func(f *proposed) {
			typo(f.class)
			f.rollout.Rejected = []v1alpha1.Rejection{{SpecDigest: classspec.Digest(f.class.Spec), Reason: v1alpha1.RejectionUnhealthy, Message: "nodes failed"}}
			revert(f.class)
		}, typo, "0 0 0 0 Refused[]", "nodes failed"},
		"a subnet that upstream may not miss": {func(f *proposed) {
			f.class.Spec.SubnetSelectorTerms = []awsv1.SubnetSelectorTerm{{ID: "a"}, {ID: "b"}}
			f.class.Status.Subnets = []awsv1.Subnet{{ID: "a"}, {ID: "b", Zone: "unused"}}
			*f.rollout.Stable = f.revise("v20261201", "ami-1")
		}, func(c *awsv1.EC2NodeClass) { c.Spec.SubnetSelectorTerms = c.Spec.SubnetSelectorTerms[:1] }, "0 8 0 0 Staged[1 3 4]", ""},
		"a revert with no policy":        {editedEarlier, revert, "0 0 0 8 []", ""},
		"the same, with another CA":      {func(f *proposed) { editedEarlier(f); f.kubeconfigCA = "a proxy's" }, revert, "0 8 0 0 []", ""},
		"a second edit":                  {editedEarlier, func(c *awsv1.EC2NodeClass) { c.Spec.Role = "other" }, "0 0 8 0 []", ""},
		"a first edit with another CA":   {func(f *proposed) { f.AMIPolicies, f.kubeconfigCA = nil, "" }, typo, "8 0 0 0 []", ""},
		"a reservation that is dropped":  {reserved, func(c *awsv1.EC2NodeClass) { c.Spec.CapacityReservationSelectorTerms = nil }, "1 0 0 0 []", ""},
		"a reservation that may be kept": {reserved, func(c *awsv1.EC2NodeClass) { c.Spec.CapacityReservationSelectorTerms[0].ID = "" }, "0 1 0 0 []", ""},
		"a placement group": {immediate, func(c *awsv1.EC2NodeClass) {
			c.Spec.PlacementGroupSelector = &awsv1.PlacementGroupSelector{Name: new("a")}
		}, "8 0 0 0 Immediate[]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			g, f := NewWithT(t), newProposed(t)
			if c.given != nil {
				c.given(f)
			}
			impact := f.impactOf(c.edit)
			g.Expect(describeImpact(impact)).To(Equal(c.want))
			g.Expect(lo.FirstOrEmpty(impact.Rollouts).Message).To(MatchRegexp(c.says))
			g.Expect(lo.ContainsBy(impact.Unknown, func(u Finding) bool { return u.Reason == "Nodes" })).To(Equal(len(impact.NodePools[0].Unknown) > 0))
		})
	}
}

func TestImpactSaysWhen(t *testing.T) {
	g, f := NewWithT(t), newProposed(t)
	saturdays := &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "0 2 * * SAT", Duration: "4h"}}}
	f.DriftPolicies = []*v1alpha1.DriftPolicy{{ObjectMeta: called("saturdays"), Spec: v1alpha1.DriftPolicySpec{Maintenance: saturdays}}}
	starts := func(i Impact) []string {
		return lo.Map(i.Rollouts[0].Stages, func(s StageImpact, _ int) string { return s.NotBefore.Format("Jan 2 15h") })
	}
	impact := f.impactOf(typo)
	g.Expect(impact.NodePools[0].Window).To(Equal(&WindowSummary{"DriftPolicy/saturdays", "Closed", now.Add(14 * time.Hour)}))
	g.Expect(starts(impact)).To(HaveExactElements("Dec 26 02h", "Dec 26 03h", "Jan 2 02h"))
	g.Expect(impact.Holds).To(BeEmpty())

	f.policy.Spec.Maintenance, f.policy.Spec.Approval, f.policy.Spec.Paused = holidays, v1alpha1.ApprovalManual, true
	f.pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}}
	f.policy.Spec.Stages[1].NodePoolSelector.MatchLabels = map[string]string{"ring": "none"}
	impact = f.impactOf(typo)
	g.Expect(starts(impact)[0]).To(Equal("Jan 9 02h"))
	g.Expect(lines(impact.Holds)).To(matchAll([]string{"allows none", "AMIPolicy prod is frozen", "paused", "stage half .* selects no NodePool", "ami approve prod"}))

	f.policy.Annotations[apis.UrgentUntilAnnotationKey] = "2026-12-25T16:00:00Z"
	impact = f.impactOf(typo)
	g.Expect(impact.NodePools[0].Window).To(BeNil())
	g.Expect(starts(impact)).To(HaveExactElements("Dec 25 12h", "Dec 25 13h", "Jan 9 02h"), "the urgency ends during the second soak")
}

func TestImpactReachesNodeGroupsOnlyThroughImages(t *testing.T) {
	g, f := NewWithT(t), newProposed(t)
	binding := &v1alpha1.NodeGroupBinding{ObjectMeta: called("system"), Spec: v1alpha1.NodeGroupBindingSpec{Maintenance: holidays}}
	binding.Spec.NodeClassRef.Name, f.Bindings = "default", []*v1alpha1.NodeGroupBinding{binding}
	binding.Status.Groups = []v1alpha1.NodeGroupStatus{{NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: "own"}, CurrentAMI: "ami-1", Instances: 2}}
	g.Expect(f.impactOf(typo).NodeGroups).To(BeEmpty())
	impact := f.impactOf(pinTo("v20261225"))
	g.Expect(describeMoves(impact.NodeGroups)).To(HaveExactElements("AutoScalingGroup/own 2 v20261201 > v20261225 [image]"))
	g.Expect(lines(impact.Holds)).To(matchAll([]string{"NodeGroupBinding system is frozen"}))
}

func TestImpactTellsOfAClassThatLeavesItsPolicy(t *testing.T) {
	f := newProposed(t)
	f.class.Labels = map[string]string{"gated": "true"}
	f.policy.Spec.NodeClassSelector.MatchLabels = f.class.Labels
	impact := f.impactOf(func(class *awsv1.EC2NodeClass) { class.Labels = nil })
	NewWithT(t).Expect(lines(impact.Unknown)).To(matchAll([]string{"once AMIPolicy prod no longer governs it"}))
}

func TestImpactOfAnEditToAPool(t *testing.T) {
	g, f := NewWithT(t), newProposed(t)
	f.pool.Spec.Replicas, f.claim.Labels["team"] = new(int64(8)), "a"
	pool := f.pool.DeepCopy()
	pool.Spec.Replicas, pool.Spec.Disruption.ConsolidateAfter = new(int64(6)), karpv1.MustParseNillableDuration("1m")
	pool.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{{Key: "team", Operator: "NotIn", Values: []string{"a"}}}
	impact := f.Propose([]Edit{{Target: "NodePool/web", Fields: []classspec.Difference{{Path: "spec"}}, Object: pool}}, bundle).Impact(nil)
	g.Expect(impact.NodePools).To(HaveExactElements(PoolImpact{Name: "web", Nodes: 8, Replaced: []string{"web-a"}, Causes: []string{"the requirement on team"}}))
	g.Expect(lines(impact.Notes)).To(matchAll([]string{"loses 2 nodes", "consolidated by other rules", "not staged"}))
}

func TestStatusAndExplainTellAnEditFromItsRelease(t *testing.T) {
	g, f := NewWithT(t), newProposed(t)
	edit := f.tryTypo()
	g.Expect(f.Overview().Releases).To(HaveExactElements(And(HaveField("OnStable", 7), HaveField("CandidateRevision", edit.Revision), HaveField("Edits", []string{"userData"}))))
	g.Expect(f.Explain(f.machineOf(f.claim))).To(And(HaveField("Runs", new(versionOf(edit))), HaveField("Gets", BeNil()), HaveField("Later", BeNil())))
	g.Expect(f.Explain(f.machineOf(f.NodeClaims[1]))).To(And(HaveField("Gets", BeNil()), HaveField("Later.To", versionOf(edit)), HaveField("Later.Changes", []string{"userData"})))
}
