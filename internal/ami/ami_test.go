package ami

import (
	"strings"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func selecting(terms ...awsv1.AMISelectorTerm) *awsv1.EC2NodeClass {
	return &awsv1.EC2NodeClass{Spec: awsv1.EC2NodeClassSpec{AMISelectorTerms: terms}}
}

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

func TestSelectionDigest(t *testing.T) {
	g := NewWithT(t)
	g.Expect(SelectionOf(selecting(awsv1.AMISelectorTerm{Alias: "al2023@latest"}), "1.34")).To(Equal(v1alpha1.ImageSelection{Terms: "362a7b43669faab9", KubernetesVersion: "1.34", Family: "AL2023"}),
		"a different digest would make an upgrade of this controller release the newest image everywhere")

	byName, byTags := awsv1.AMISelectorTerm{Name: "a"}, awsv1.AMISelectorTerm{Tags: map[string]string{"a": "b", "c": "d"}}
	g.Expect(SelectionOf(selecting(byName, byTags), "1.34")).To(Equal(SelectionOf(selecting(byTags, byName), "1.35")))
	g.Expect(SelectionOf(selecting(byName), "1.34")).NotTo(Equal(SelectionOf(selecting(byTags), "1.34")))
}

func TestRequirementsSurviveTheStatus(t *testing.T) {
	amis := []awsv1.AMI{{ID: "ami-1", Name: "gpu", Deprecated: true, Requirements: []corev1.NodeSelectorRequirement{
		{Key: awsv1.LabelInstanceAcceleratorCount, Operator: corev1.NodeSelectorOpDoesNotExist, Values: []string{}},
		{Key: awsv1.LabelInstanceGPUCount, Operator: corev1.NodeSelectorOpExists, Values: []string{}},
		{Key: corev1.LabelWindowsBuild, Operator: corev1.NodeSelectorOpIn, Values: []string{"10.0.20348"}},
	}}}
	NewWithT(t).Expect(ToAMIs(FromAMIs(amis))).To(Equal(amis))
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

func TestTooNewGoesOnlyByANameThatShowsTheVersion(t *testing.T) {
	for name, want := range map[string]bool{
		"amazon-eks-node-al2023-x86_64-standard-1.35-v20261201":          true,
		"amazon-eks-node-al2023-x86_64-standard-1.34-v20261201":          false,
		"bottlerocket-aws-k8s-1.35-x86_64-v1.46.0-431fe75a":              true,
		"bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a":              false,
		"Windows_Server-2022-English-Core-EKS_Optimized-1.35-2026.12.01": true,
		"ubuntu-eks/k8s_1.35/images/hvm-ssd-gp3/ubuntu-noble-24.04":      true,
		"golden-1.50": false,
	} {
		_, tooNew := TooNew([]v1alpha1.Image{{Name: name}}, "1.34")
		NewWithT(t).Expect(tooNew).To(Equal(want), name)
	}
}
