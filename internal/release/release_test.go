package release

import (
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func classOn(n int, terms ...awsv1.AMISelectorTerm) *awsv1.EC2NodeClass {
	class := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "1", Generation: 1}}
	class.Spec.AMISelectorTerms = lo.CoalesceSliceOrEmpty(terms, []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}})
	class.Status.AMIs = lo.Must(ami.ToAMIs(images(n)))
	class.StatusConditions().SetTrue(awsv1.ConditionTypeAMIsReady)
	return class
}

func governing(class *awsv1.EC2NodeClass) *v1alpha1.AMIPolicy {
	rollout, _ := Seed(class, ami.SelectionOf(class, "1.34"), nil, epoch)
	return &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{rollout}}}
}

func TestNewClassStartsFromASiblingsStableRelease(t *testing.T) {
	class := classOn(2)
	class.Status = awsv1.EC2NodeClassStatus{}
	rollout, ok := Seed(class, ami.SelectionOf(class, "1.34"), governing(classOn(1)).Status.NodeClasses, epoch)
	NewWithT(t).Expect(ok).To(BeTrue())
	NewWithT(t).Expect(rollout.Stable.Name).To(Equal(name(1)))
}

func TestLaunchable(t *testing.T) {
	for title, c := range map[string]struct {
		edit          func(*v1alpha1.AMIPolicy, *awsv1.EC2NodeClass)
		want, refusal string
	}{
		"status.amis is behind": {func(_ *v1alpha1.AMIPolicy, c *awsv1.EC2NodeClass) { c.Status = classOn(9).Status }, name(1), ""},
		"a candidate": {func(p *v1alpha1.AMIPolicy, _ *awsv1.EC2NodeClass) {
			p.Status.NodeClasses[0].Candidate = &v1alpha1.Candidate{Release: newRelease(images(2), epoch), NodePools: []string{"canary"}}
		}, name(2), ""},
		"a new policy": {func(p *v1alpha1.AMIPolicy, _ *awsv1.EC2NodeClass) { p.Status.NodeClasses = nil }, name(1), ""},
		"no baseline":  {func(p *v1alpha1.AMIPolicy, c *awsv1.EC2NodeClass) { p.Status.NodeClasses = nil; c.Generation++ }, "", "present spec"},
		"a new class":  {func(_ *v1alpha1.AMIPolicy, c *awsv1.EC2NodeClass) { c.UID, c.Status.AMIs = "2", nil }, "", "to look up"},
		"an unplanned pin": {func(_ *v1alpha1.AMIPolicy, c *awsv1.EC2NodeClass) {
			c.Spec.AMISelectorTerms[0].Alias = "al2023@v20260001"
		}, "", "to look up"},
		"an unplanned block": {func(p *v1alpha1.AMIPolicy, _ *awsv1.EC2NodeClass) { p.Spec.Blocked = patterns(1) }, "", "blocked"},
	} {
		t.Run(title, func(t *testing.T) {
			g, class := NewWithT(t), classOn(1)
			policy := governing(class)
			c.edit(policy, class)
			amis, err := Launchable(policy, class, "canary")
			g.Expect(ami.Name(ami.FromAMIs(amis))).To(Equal(c.want))
			g.Expect(err).To(lo.Ternary(c.refusal == "", Succeed(), MatchError(ContainSubstring(c.refusal))))
		})
	}
}

func TestOnlyAChangeOfImagesReroutes(t *testing.T) {
	g, before := NewWithT(t), governing(classOn(1))
	after := before.DeepCopy()
	after.Status.NodeClasses[0].Stable.Nodes++
	g.Expect(Rerouted(before, after)).To(BeEmpty())
	after.Status.NodeClasses[0].Candidate = &v1alpha1.Candidate{NodePools: []string{"canary"}}
	g.Expect(Rerouted(before, after)).To(ConsistOf("default"))
	g.Expect(Rerouted(before, nil)).To(ConsistOf("default"))
}

func TestClearedForNodeGroups(t *testing.T) {
	for title, c := range map[string]struct {
		edit func(*v1alpha1.AMIPolicySpec, *v1alpha1.Rollout)
		want bool
	}{
		"unproven":             {func(*v1alpha1.AMIPolicySpec, *v1alpha1.Rollout) {}, false},
		"proven":               {func(_ *v1alpha1.AMIPolicySpec, r *v1alpha1.Rollout) { r.Stable.Proven = true }, true},
		"no nodes, no stages":  {func(_ *v1alpha1.AMIPolicySpec, r *v1alpha1.Rollout) { r.Nodes = 0 }, true},
		"no nodes, but stages": {func(s *v1alpha1.AMIPolicySpec, r *v1alpha1.Rollout) { *s, r.Nodes = canary(), 0 }, false},
		"status.amis is behind": {func(_ *v1alpha1.AMIPolicySpec, r *v1alpha1.Rollout) {
			r.Stable.Proven, r.Stable.Images = true, images(2)
		}, false},
		"just blocked": {func(s *v1alpha1.AMIPolicySpec, r *v1alpha1.Rollout) { r.Stable.Proven, s.Blocked = true, patterns(1) }, false},
		"not governed": {func(s *v1alpha1.AMIPolicySpec, _ *v1alpha1.Rollout) {
			s.NodeClassSelector.MatchLabels = map[string]string{"a": "b"}
		}, true},
		"an invalid selector": {func(s *v1alpha1.AMIPolicySpec, _ *v1alpha1.Rollout) {
			s.NodeClassSelector.MatchLabels = map[string]string{"a b": ""}
		}, false},
	} {
		t.Run(title, func(t *testing.T) {
			g, class := NewWithT(t), classOn(1)
			policy := governing(class)
			policy.Status.NodeClasses[0].Nodes = 3
			c.edit(&policy.Spec, &policy.Status.NodeClasses[0])
			cleared, why := ClearedForNodeGroups([]*v1alpha1.AMIPolicy{policy}, class)
			g.Expect(cleared).To(Equal(c.want))
			g.Expect(why).To(lo.Ternary(c.want, BeEmpty(), ContainSubstring("AMIPolicy policy")))
		})
	}
}
