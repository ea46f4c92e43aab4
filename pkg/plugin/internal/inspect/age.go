package inspect

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/duration"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// ageNotes say when a node reaches its policy's maxNodeAge.
func (s subject) ageNotes() []Finding {
	if s.pool == nil || is(s.claim, karpv1.ConditionTypeDrifted) {
		return nil
	}
	if policy := drift.NewPolicies(s.DriftPolicies).Governing(s.pool); policy != nil {
		if at, limited := policy.MaxAgeAt(s.claim); limited {
			return []Finding{{Reason: "MaxNodeAge", Until: at.UTC(), Message: fmt.Sprintf("it reaches the maxNodeAge of DriftPolicy %s, and drifts, at %s", policy.Name, words.Time(at))}}
		}
	}
	return nil
}

// checkMaxNodeAges warns of an age that churns, and of one that expiry would overtake.
func (c *Cluster) checkMaxNodeAges() []Check {
	var checks []Check
	policies := drift.NewPolicies(c.DriftPolicies)
	for _, policy := range policies {
		if warning := policy.ChurnWarning(); warning != "" {
			checks = append(checks, Check{SeverityWarning, Finding{Reason: "MaxNodeAge", Message: fmt.Sprintf("in DriftPolicy %s, %s", policy.Name, warning),
				Fix: "raise it: kubectl edit driftpolicy " + policy.Name}})
		}
	}
	for _, pool := range c.NodePools {
		policy, expireAfter := policies.Governing(pool), pool.Spec.Template.Spec.ExpireAfter.Duration
		if policy == nil || expireAfter == nil {
			continue
		}
		if latest, limited := policy.LatestReplacementAge(c.Now); limited && *expireAfter <= latest {
			checks = append(checks, Check{SeverityWarning, Finding{Reason: "MaxNodeAge",
				Message: fmt.Sprintf("nodes of NodePool %s expire at %s, whatever the window and with no replacement first; under DriftPolicy %s one may be %s old before its replacement can start",
					pool.Name, duration.HumanDuration(*expireAfter), policy.Name, duration.HumanDuration(latest)),
				Fix: "lower maxNodeAge, or raise expireAfter, which drifts the pool once: kubectl edit nodepool " + pool.Name}})
		}
	}
	return checks
}
