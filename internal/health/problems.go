package health

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/conditions"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// WithProblems returns the nodes with each Ready one that has a bad condition turned NotReady, so that one rule judges
// both. A condition that half of the baseline nodes have is how this cluster is, and is left out.
func WithProblems(nodes []Node, added []v1alpha1.NodeConditionRule, inBaseline func(Node) bool) []Node {
	nodes = slices.Clone(nodes)
	baseline, affected := 0, map[corev1.NodeConditionType]int{}
	for i, node := range nodes {
		if node.State != NodeReady || node.Object == nil {
			continue
		}
		nodes[i].Problems = conditions.Problems(node.Object, added)
		if inBaseline(node) {
			baseline++
			for _, problem := range nodes[i].Problems {
				affected[problem.Type]++
			}
		}
	}
	for i := range nodes {
		node := &nodes[i]
		node.Problems = slices.DeleteFunc(node.Problems, func(problem conditions.Problem) bool {
			return baseline > 0 && 2*affected[problem.Type] >= baseline
		})
		if len(node.Problems) > 0 {
			node.State, node.Since = NodeNotReady, lo.Latest(node.Since, node.Problems[0].Since)
		}
	}
	return nodes
}
