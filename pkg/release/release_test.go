package release

import (
	"strings"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestPatterns(t *testing.T) {
	eks := v1alpha1.Image{ID: "ami-0abc", Name: "amazon-eks-node-al2023-x86_64-standard-1.34-v20261201"}
	bottlerocket := v1alpha1.Image{ID: "ami-0def", Name: "bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a"}
	own := v1alpha1.Image{ID: "ami-0123", Name: "golden/node [prod]"}
	for _, c := range []struct {
		pattern v1alpha1.ImagePattern
		image   v1alpha1.Image
		want    bool
	}{
		{"ami-0abc", eks, true}, {" AMI-0ABC\n", eks, true}, {"ami-0ab", eks, false},
		{"v20261201", eks, true}, {"20261201", eks, true}, {"al2023@v20261201", eks, true}, {"v202612", eks, false},
		{"*-v20261201", eks, true}, {"v202612??", eks, true}, {"*arm64*", eks, false},
		{"v1.46.0", bottlerocket, true}, {"1.46.0", bottlerocket, true}, {"bottlerocket@1.46.0", bottlerocket, true}, {"v1.46", bottlerocket, false},
		{"golden/node [prod]", own, true}, {"golden*", own, true}, {" ", own, false}, {"v", own, false},
		{v1alpha1.ImagePattern(strings.Repeat("*a", 128)), v1alpha1.Image{Name: strings.Repeat("a", 127)}, false},
	} {
		NewWithT(t).Expect(matches(c.pattern, c.image)).To(Equal(c.want), "%q and %s", c.pattern, c.image.Name)
	}
}

func TestName(t *testing.T) {
	for imageName, want := range map[string]string{
		"amazon-eks-node-al2023-arm64-nvidia-1.34-v20261201":             "v20261201",
		"bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a":              "v1.46.0",
		"Windows_Server-2022-English-Core-EKS_Optimized-1.34-2026.12.01": "2026.12.01",
		"golden-7": "golden-7",
		"":         "ami-1",
	} {
		NewWithT(t).Expect(Name([]v1alpha1.Image{{ID: "ami-1", Name: imageName}})).To(Equal(want))
	}
}

func classOn(n int, terms ...awsv1.AMISelectorTerm) *awsv1.EC2NodeClass {
	class := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "1", Generation: 1}}
	class.Spec.AMISelectorTerms = lo.CoalesceSliceOrEmpty(terms, []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}})
	class.Status.AMIs = lo.Must(toAMIs(images(n)))
	class.StatusConditions().SetTrue(awsv1.ConditionTypeAMIsReady)
	return class
}

func governing(class *awsv1.EC2NodeClass) *v1alpha1.AMIPolicy {
	rollout, _ := Seed(class, SelectionOf(class, "1.34"), nil, epoch)
	return &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{rollout}}}
}

func TestSelectionDigest(t *testing.T) {
	g := NewWithT(t)
	g.Expect(SelectionOf(classOn(1), "1.34")).To(Equal(v1alpha1.ImageSelection{Terms: "362a7b43669faab9", KubernetesVersion: "1.34", Family: "AL2023"}),
		"a different digest would make an upgrade of this controller release the newest image everywhere")

	byName, byTags := awsv1.AMISelectorTerm{Name: "a"}, awsv1.AMISelectorTerm{Tags: map[string]string{"a": "b", "c": "d"}}
	g.Expect(SelectionOf(classOn(1, byName, byTags), "1.34")).To(Equal(SelectionOf(classOn(1, byTags, byName), "1.35")))
	g.Expect(SelectionOf(classOn(1, byName), "1.34")).NotTo(Equal(SelectionOf(classOn(1, byTags), "1.34")))
}

func TestRequirementsSurviveTheStatus(t *testing.T) {
	amis := []awsv1.AMI{{ID: "ami-1", Name: "gpu", Deprecated: true, Requirements: []corev1.NodeSelectorRequirement{
		{Key: awsv1.LabelInstanceAcceleratorCount, Operator: corev1.NodeSelectorOpDoesNotExist, Values: []string{}},
		{Key: awsv1.LabelInstanceGPUCount, Operator: corev1.NodeSelectorOpExists, Values: []string{}},
		{Key: corev1.LabelWindowsBuild, Operator: corev1.NodeSelectorOpIn, Values: []string{"10.0.20348"}},
	}}}
	NewWithT(t).Expect(toAMIs(FromAMIs(amis))).To(Equal(amis))
}

func TestNewClassStartsFromASiblingsStableRelease(t *testing.T) {
	class := classOn(2)
	class.Status = awsv1.EC2NodeClassStatus{}
	rollout, ok := Seed(class, SelectionOf(class, "1.34"), governing(classOn(1)).Status.NodeClasses, epoch)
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
			g.Expect(Name(FromAMIs(amis))).To(Equal(c.want))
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

func TestNameOfOneBuildDoesNotMatchTheNext(t *testing.T) {
	for first, next := range map[string]string{
		"eks-v1.33.0-1764590400":                            "eks-v1.33.0-1765195200",
		"eks-20261201-v1.33.0":                              "eks-20261208-v1.33.0",
		"golden-v20261201-1":                                "golden-v20261201-2",
		"bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a": "bottlerocket-aws-k8s-1.33-x86_64-v1.47.0-6154605b",
	} {
		g, build := NewWithT(t), []v1alpha1.Image{{ID: "ami-1", Name: first}}
		named := []v1alpha1.ImagePattern{v1alpha1.ImagePattern(Name(build))}
		g.Expect(AnyMatches(named, build)).To(BeTrue(), first)
		g.Expect(AnyMatches(named, []v1alpha1.Image{{ID: "ami-2", Name: next}})).To(BeFalse(), first)
	}
}

func TestVersionMayBeWrittenAsANodeGroupShowsIt(t *testing.T) {
	al2023 := v1alpha1.Image{Name: "amazon-eks-node-al2023-x86_64-standard-1.33-v20261201"}
	bottlerocket := v1alpha1.Image{Name: "bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a"}
	for pattern, want := range map[v1alpha1.ImagePattern][]bool{
		"1.33.5-20261201": {true, false}, "1.46.0-431fe75a": {false, true}, "V1.46.0-431FE75A": {false, true},
		"1.33.5-20261208": {false, false}, "1.46.0-6154605b": {false, false},
	} {
		NewWithT(t).Expect([]bool{matches(pattern, al2023), matches(pattern, bottlerocket)}).To(Equal(want), string(pattern))
	}
}
