package drift

import (
	"slices"
	"sync"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

// Parser is NewPolicies for a controller that calls it again and again. It parses a policy once for each edit.
type Parser struct {
	mu     sync.Mutex
	parsed map[specVersion]*Policy
}

type specVersion struct {
	uid        types.UID
	generation int64
	unreadable v1alpha1.Unreadable
}

// Policies returns policies that are shared with other callers, and must not be changed.
func (p *Parser) Policies(objects []*v1alpha1.DriftPolicy) Policies {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.parsed
	p.parsed = make(map[specVersion]*Policy, len(objects))
	return lo.Map(slices.SortedFunc(slices.Values(objects), governance.Compare), func(object *v1alpha1.DriftPolicy, _ int) *Policy {
		version := specVersion{object.UID, object.Generation, object.Spec.Unreadable}
		policy := earlier[version]
		// An object that has not been through the API server has no version to go by.
		if policy == nil || version.uid == "" || version.generation == 0 {
			policy = NewPolicy(object)
		}
		p.parsed[version] = policy
		return policy
	})
}
