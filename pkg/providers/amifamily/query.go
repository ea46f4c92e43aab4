package amifamily

import (
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
)

// Query is something to look up. Classes that select the same thing make queries with the same key.
type Query struct {
	key   queryKey
	terms []awsv1.AMISelectorTerm
}

type queryKey struct{ terms, kubernetesVersion string }

// Selected is what a class selects.
func Selected(class *awsv1.EC2NodeClass, kubernetesVersion string) Query {
	selection := ami.SelectionOf(class, kubernetesVersion)
	return Query{key: queryKey{selection.Terms, selection.KubernetesVersion}, terms: class.Spec.AMISelectorTerms}
}

// Latest is what a class would select if its alias were not pinned. Image IDs have no such thing.
func Latest(class *awsv1.EC2NodeClass, kubernetesVersion string) (Query, bool) {
	unpinned := &awsv1.EC2NodeClass{Spec: *class.Spec.DeepCopy()}
	for i, term := range unpinned.Spec.AMISelectorTerms {
		if family, _, ok := strings.Cut(term.Alias, "@"); ok {
			unpinned.Spec.AMISelectorTerms[i].Alias = family + "@" + awsv1.AliasVersionLatest
		}
	}
	return Selected(unpinned, kubernetesVersion), lo.SomeBy(class.Spec.AMISelectorTerms, func(term awsv1.AMISelectorTerm) bool { return term.ID == "" })
}
