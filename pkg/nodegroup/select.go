package nodegroup

import (
	"slices"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// ClusterTagKey is the tag that an Auto Scaling group must carry before the controller touches it.
func ClusterTagKey(clusterName string) string {
	return "kubernetes.io/cluster/" + clusterName
}

// Selects reports whether the selector takes this group of the cluster. The Auto Scaling group behind a managed node
// group carries the cluster's tag too, but only EKS may change it, so no term selects it.
func Selects(selector v1alpha1.NodeGroupSelector, g Group) bool {
	terms := selector.AutoScalingGroupSelectorTerms
	if g.Kind == v1alpha1.NodeGroupKindManaged {
		terms = selector.ManagedNodeGroupSelectorTerms
	}
	return g.OwnedBy == "" && slices.ContainsFunc(terms, func(term v1alpha1.NodeGroupSelectorTerm) bool { return matches(term, g) })
}

// Unmatched returns the groups that the selector asks for by name and does not find among the given ones.
func Unmatched(selector v1alpha1.NodeGroupSelector, groups []Group) []v1alpha1.NodeGroupReference {
	var missing []v1alpha1.NodeGroupReference
	check := func(kind v1alpha1.NodeGroupKind, terms []v1alpha1.NodeGroupSelectorTerm) {
		for _, term := range terms {
			ref := v1alpha1.NodeGroupReference{Kind: kind, Name: term.Name}
			found := slices.ContainsFunc(groups, func(g Group) bool { return g.NodeGroupReference == ref && g.OwnedBy == "" })
			if term.Name != "" && !found {
				missing = append(missing, ref)
			}
		}
	}
	check(v1alpha1.NodeGroupKindAutoScaling, selector.AutoScalingGroupSelectorTerms)
	check(v1alpha1.NodeGroupKindManaged, selector.ManagedNodeGroupSelectorTerms)
	return missing
}

func matches(term v1alpha1.NodeGroupSelectorTerm, g Group) bool {
	// Validation refuses an empty term. Should one get past it, it must not mean "everything".
	if term.Name == "" && len(term.Tags) == 0 {
		return false
	}
	if term.Name != "" && term.Name != g.Name {
		return false
	}
	for key, want := range term.Tags {
		if got, ok := g.Tags[key]; !ok || (want != "*" && want != got) {
			return false
		}
	}
	return true
}
