package amifamily

import (
	"context"
	"errors"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/controllers/providers/ssm/invalidation"
	awsamifamily "github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	awsssm "github.com/aws/karpenter-provider-aws/pkg/providers/ssm"
	. "github.com/onsi/gomega"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

type store struct {
	v1alpha1.Store[*v1alpha1.AMIPolicy]
	policies []*v1alpha1.AMIPolicy
	err      error
}

func (s *store) List(context.Context) ([]*v1alpha1.AMIPolicy, error) { return s.policies, s.err }

type upstream struct{ amis awsamifamily.AMIs }

func (u *upstream) List(context.Context, *awsv1.EC2NodeClass) (awsamifamily.AMIs, error) {
	return u.amis, nil
}

// gate starts with a marked class that runs ami-running, a policy whose stable image is ami-stable, and ami-newest in AWS.
type gate struct {
	class    *awsv1.EC2NodeClass
	store    *store
	upstream *upstream
	list     func() (awsamifamily.AMIs, error)
}

func newGate(t *testing.T) *gate {
	class := aliased("al2023@latest")
	class.Status.AMIs = []awsv1.AMI{{ID: "ami-running"}}
	class.StatusConditions().SetTrue(awsv1.ConditionTypeAMIsReady)
	governance.SetGovernor(class, v1alpha1.AMIPolicyKind, "policy")
	policy := &v1alpha1.AMIPolicy{Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{{
		Name: class.Name, UID: class.UID, Selection: ami.SelectionOf(class, "1.32"),
		Stable: &v1alpha1.Release{Images: []v1alpha1.Image{{ID: "ami-stable"}}},
	}}}}
	g := &gate{class: class, store: &store{policies: []*v1alpha1.AMIPolicy{policy}}, upstream: &upstream{awsamifamily.AMIs{{AmiID: "ami-newest"}}}}
	provider := Decorate(g.upstream, g.store)
	g.list = func() (awsamifamily.AMIs, error) { return provider.List(t.Context(), class) }
	return g
}

func (g *gate) forbid() { g.store.policies, g.store.err = nil, errors.New("forbidden") }

func (g *gate) pin() {
	g.class.Spec.AMISelectorTerms[0].Alias = "bottlerocket@v1.50.0"
	g.class.Generation++
}

func TestWhatUpstreamIsGiven(t *testing.T) {
	const anError = "an error"
	for title, c := range map[string]struct {
		given func(*gate)
		want  string
	}{
		"governed":                        {func(*gate) {}, "ami-stable"},
		"nameless":                        {func(g *gate) { g.class.Name = "" }, "ami-newest"},
		"policy deleted":                  {func(g *gate) { g.store.policies = nil }, "ami-running"},
		"handed back":                     {func(g *gate) { g.store.policies, g.class.Annotations = nil, nil }, "ami-newest"},
		"policy deleted, selector edited": {func(g *gate) { g.store.policies = nil; g.pin() }, "ami-newest"},
		"policy just created":             {func(g *gate) { g.store.policies[0].Status.NodeClasses = nil }, "ami-running"},
		"policy created during an edit":   {func(g *gate) { g.store.policies[0].Status.NodeClasses = nil; g.pin() }, "ami-newest"},
		"selector edited":                 {(*gate).pin, anError},
		"selector matches nothing":        {func(g *gate) { g.pin(); g.upstream.amis = nil }, ""},
		"unreadable":                      {(*gate).forbid, "ami-running"},
		"unreadable and unmarked":         {func(g *gate) { g.forbid(); g.class.Annotations = nil }, "ami-newest"},
		"unreadable, another edit":        {func(g *gate) { lo.Must(g.list()); g.forbid(); g.class.Generation++ }, "ami-running"},
		"unreadable, selector edited":     {func(g *gate) { lo.Must(g.list()); g.forbid(); g.pin() }, anError},
	} {
		t.Run(title, func(t *testing.T) {
			g := newGate(t)
			c.given(g)
			amis, err := g.list()
			NewWithT(t).Expect(lo.Ternary(err != nil, anError, lo.FirstOrEmpty(amis).AmiID)).To(Equal(c.want), "%v", err)
		})
	}
}

// Upstream asks about deprecation through the same provider. A policy that selects every class must not answer for it.
func TestUpstreamStillDropsADeprecatedImageFromItsCache(t *testing.T) {
	g, parameters := newGate(t), cache.New(cache.NoExpiration, 0)
	g.upstream.amis[0].Deprecated = true
	parameters.SetDefault("latest", awsssm.CacheEntry{Parameter: awsssm.Parameter{Name: "latest", IsMutable: true}, Value: "ami-newest"})
	NewWithT(t).Expect(invalidation.NewController(parameters, Decorate(g.upstream, g.store)).Reconcile(t.Context())).Error().NotTo(HaveOccurred())
	NewWithT(t).Expect(parameters.Items()).To(BeEmpty())
}
