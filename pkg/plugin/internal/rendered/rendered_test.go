package rendered

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/preview"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          OmegaMatcher
	}{
		"the same": {"a", "a", BeEmpty()},
		"pools that change alike": {"{{ .NodePool }}\na", "{{ .NodePool }}\n{{ secret \"join\" \"token\" }}", HaveExactElements(And(
			HaveField("NodePools", []string{"one", "two"}), HaveField("Diff", ContainSubstring("-a\n+<secret:join/token>\n")), HaveField("Source", false)))},
		"pools that do not":   {"a", "{{ .NodePool }}", HaveExactElements(HaveField("Diff", ContainSubstring("+one")), HaveField("Diff", ContainSubstring("+two")))},
		"the pool's own node": {"a", "{{ .Kubelet.MaxPods }}", HaveExactElements(HaveField("Diff", ContainSubstring("+234")))},
		"a branch that is not taken": {"{{ if false }}a{{ end }}x", "{{ if false }}b{{ end }}x", HaveExactElements(And(
			HaveField("Source", true), HaveField("Diff", ContainSubstring("+{{ if false }}b"))))},
		"a typo":           {"a", "{{ .NodePol }}", HaveExactElements(And(HaveField("Source", true), HaveField("Invalid", ContainSubstring("NodePol"))))},
		"a typo put right": {"{{ .NodePol }}", "a", HaveExactElements(And(HaveField("Source", true), HaveField("Invalid", "")))},
	} {
		t.Run(name, func(t *testing.T) {
			launch := func(pool, text string) inspect.Launch {
				class := objects.CustomNodeClass("default", "## template: karpenter\n"+text)
				return inspect.Launch{Class: class, Pool: objects.NodePool(pool, class)}
			}
			var launches []inspect.LaunchChange
			for _, pool := range []string{"one", "two"} {
				launches = append(launches, inspect.LaunchChange{Before: launch(pool, c.before), After: launch(pool, c.after),
					NodeLabels: map[string]string{corev1.LabelInstanceTypeStable: "m5.4xlarge"}})
			}
			NewWithT(t).Expect(Compare(t.Context(), launches, preview.Request{})).To(c.want)
		})
	}
}
