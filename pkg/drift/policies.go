package drift

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

// Policies are those of a cluster, oldest first.
type Policies []*Policy

// NewPolicies parses every DriftPolicy of a cluster.
func NewPolicies(objects []*v1alpha1.DriftPolicy) Policies {
	return new(Parser).Policies(objects)
}

// Governing returns the oldest policy that selects a NodePool, or nil. One that was recreated keeps its age.
// Ask Missing first: while it has an answer, no policy may act on the pool.
func (ps Policies) Governing(nodePool metav1.Object) *Policy {
	governor, _ := governance.Governor(nodePool, v1alpha1.DriftPolicyKind)
	firstCreated, noted := governance.Seniority(nodePool, v1alpha1.DriftPolicyKind)
	created := func(p *Policy) time.Time { return lo.Ternary(noted && p.Name == governor, firstCreated, p.created) }
	return lo.MinBy(ps.selecting(nodePool), func(a, b *Policy) bool {
		return cmp.Or(created(a).Compare(created(b)), cmp.Compare(a.Name, b.Name)) < 0
	})
}

func (ps Policies) selecting(nodePool metav1.Object) Policies {
	return lo.Filter(ps, func(p *Policy, _ int) bool { return p.Selects(nodePool) })
}

// MissingPolicy is a DriftPolicy that has gone, and may be about to be recreated.
type MissingPolicy struct {
	Name string
	// HandBackAt is when its pool stops waiting for it.
	HandBackAt time.Time
}

func (m MissingPolicy) String() string {
	return fmt.Sprintf("DriftPolicy %s is gone, so drifted nodes are kept until %s in case it is recreated", m.Name, words.Time(m.HandBackAt))
}

// Missing returns the policy that a NodePool waits for, or nil. Meanwhile the pool is closed, and its cordons stay.
// A policy that is new to the pool ends the wait, as in a rename. One that had lost the pool to the missing one does not.
func (ps Policies) Missing(nodePool metav1.Object, now time.Time) *MissingPolicy {
	name, _ := governance.Governor(nodePool, v1alpha1.DriftPolicyKind)
	handBackAt, kept := governance.KeptUntil(nodePool, v1alpha1.DriftPolicyKind, now)
	if !kept || slices.ContainsFunc(ps, func(p *Policy) bool { return p.Name == name }) {
		return nil
	}
	if _, hadRival := governance.Seniority(nodePool, v1alpha1.DriftPolicyKind); !hadRival && ps.Governing(nodePool) != nil {
		return nil
	}
	return &MissingPolicy{Name: name, HandBackAt: handBackAt}
}

// Mark brings the annotations that say what governs a NodePool up to date, and reports whether they changed.
func (ps Policies) Mark(nodePool metav1.Object, now time.Time) (changed bool) {
	if ps.Missing(nodePool, now) != nil {
		return governance.MarkMissing(nodePool, v1alpha1.DriftPolicyKind, now)
	}
	policy := ps.Governing(nodePool)
	if policy == nil {
		for _, record := range []string{apis.ForcingAnnotationKey, apis.SequenceAnnotationKey} {
			changed = changed || lo.HasKey(nodePool.GetAnnotations(), record)
			delete(nodePool.GetAnnotations(), record)
		}
		return governance.SetGovernor(nodePool, v1alpha1.DriftPolicyKind, "") || changed
	}
	changed = governance.SetGovernor(nodePool, v1alpha1.DriftPolicyKind, policy.Name)
	if len(ps.selecting(nodePool)) > 1 {
		changed = governance.KeepSeniority(nodePool, v1alpha1.DriftPolicyKind, policy.created) || changed
	}
	return changed
}
