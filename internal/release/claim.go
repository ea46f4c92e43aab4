package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// TargetOf returns the release that a launched NodeClaim should run. Drift replaces it if it does not.
func TargetOf(rollout *v1alpha1.Rollout, claim *karpv1.NodeClaim) v1alpha1.Release {
	pool := claim.Labels[karpv1.NodePoolLabelKey]
	if c := rollout.Candidate; c != nil && c.Canaries != nil {
		inStage := slices.Contains(c.Canaries.NodePools, pool) || slices.Contains(c.Canaries.EarlierNodePools, pool)
		if slices.Contains(c.Canaries.Chosen, claim.Name) || (inStage && onCandidate(rollout, claim)) {
			return c.Release
		}
	}
	return releaseFor(rollout, pool)
}

// onCandidate reports whether a claim is launched, or is being launched, from something that only the candidate has.
func onCandidate(rollout *v1alpha1.Rollout, claim *karpv1.NodeClaim) bool {
	c, stable := rollout.Candidate, lo.FromPtr(rollout.Stable)
	switch {
	case claim.Status.ImageID == "":
		return claim.Annotations[apis.RevisionAnnotationKey] == RevisionLaunched(rollout.Name, c.Release, claim)
	case c.SpecDigest != stable.SpecDigest:
		return ami.Has(c.Images, claim.Status.ImageID) && claim.Annotations[apis.SpecDigestAnnotationKey] == c.SpecDigest
	default:
		return ami.Has(c.Images, claim.Status.ImageID) && !ami.Has(stable.Images, claim.Status.ImageID)
	}
}

// RevisionLaunched names a release with the spec that a claim records, which is ahead of the release's just after an edit.
func RevisionLaunched(class string, release v1alpha1.Release, claim *karpv1.NodeClaim) string {
	return revision.Name(class, ami.IDs(release.Images), claim.Annotations[apis.SpecDigestAnnotationKey])
}

// LaunchesCandidate reports whether a claim that is about to be launched gets the candidate. In a stage of nodes, that takes
// a free place among the other claims of the class, so the caller must record each yes before it asks again.
func LaunchesCandidate(rollout *v1alpha1.Rollout, claim *karpv1.NodeClaim, others []*karpv1.NodeClaim) bool {
	c, pool := rollout.Candidate, claim.Labels[karpv1.NodePoolLabelKey]
	switch {
	case c == nil || c.Halted:
		return false
	case slices.Contains(c.NodePools, pool):
		return true
	case c.Canaries == nil || !slices.Contains(c.Canaries.NodePools, pool):
		return false
	}
	taken := lo.CountBy(others, func(other *karpv1.NodeClaim) bool {
		if other.Name == claim.Name || !slices.Contains(c.Canaries.NodePools, other.Labels[karpv1.NodePoolLabelKey]) {
			return false
		}
		// A chosen node keeps its place until Karpenter begins to replace it. A failed one gives up its own as it goes.
		failed := !other.DeletionTimestamp.IsZero() && health.Counts(c.Trial, health.Node{Name: other.Name})
		return (onCandidate(rollout, other) && !failed) || (slices.Contains(c.Canaries.Chosen, other.Name) && !Replacing(other))
	})
	return taken < int(c.Canaries.Limit)
}

// Replacing reports whether Karpenter has picked a claim for disruption, or is deleting it.
func Replacing(claim *karpv1.NodeClaim) bool {
	return !claim.DeletionTimestamp.IsZero() || claim.StatusConditions(status.WithObservedOnly()).IsTrue(karpv1.ConditionTypeDisruptionReason)
}

// SpecDiffers reports whether a claim is to be replaced for its spec, whether or not upstream sees a difference:
// a trial needs nodes even if its edit only drops a subnet, and none may stay on a spec that was rejected.
func SpecDiffers(rollout *v1alpha1.Rollout, claim *karpv1.NodeClaim, target v1alpha1.Release) bool {
	recorded := claim.Annotations[apis.SpecDigestAnnotationKey]
	return recorded != target.SpecDigest && (target.SpecDigest != lo.FromPtr(rollout.Stable).SpecDigest ||
		slices.ContainsFunc(rollout.Rejected, func(r v1alpha1.Rejection) bool { return recorded != "" && r.SpecDigest == recorded }))
}

// WantsReplaced reports whether a launched NodeClaim runs something other than what the rollout gives it.
// Whether an edit that took effect at once replaces a node is not the policy's doing.
func WantsReplaced(policy *v1alpha1.AMIPolicy, rollout *v1alpha1.Rollout, claim *karpv1.NodeClaim) bool {
	target := TargetOf(rollout, claim)
	if claim.Status.ImageID == "" || len(target.Images) == 0 {
		return false
	}
	drifted := claim.StatusConditions(status.WithObservedOnly()).Get(karpv1.ConditionTypeDrifted)
	forSpec := drifted.IsTrue() && (drifted.Reason == "NodeClassDrift" || slices.Contains(selectorDrifts, drifted.Reason))
	return !ami.Has(target.Images, claim.Status.ImageID) ||
		(StagesEdits(policy.Spec, rollout.Stable) && forSpec && claim.Annotations[apis.SpecDigestAnnotationKey] != target.SpecDigest)
}

// Urgent reports whether a policy asks for a NodeClaim to be replaced, and has lifted every window for that.
func Urgent(policies []*v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass, claim *karpv1.NodeClaim, now time.Time) (until time.Time, urgent bool) {
	policy, governed := Governor(policies, class)
	if !governed {
		return time.Time{}, false
	}
	until, urgent = apis.UrgentUntil(policy, now)
	rollout := RolloutOf(policy, class)
	if !urgent || rollout == nil || !WantsReplaced(policy, rollout, claim) {
		return time.Time{}, false
	}
	return until, true
}

// DriftHeld says why no drifted node of a pool may be replaced now, or nothing if one may. That would move workloads
// to a revision that shows signs of failure, or whose first pods have yet to show anything.
func DriftHeld(policies []*v1alpha1.AMIPolicy, pool *karpv1.NodePool) string {
	class := lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef).Name
	for _, policy := range policies {
		for _, rollout := range policy.Status.NodeClasses {
			if why := driftHeld(&rollout, pool.Name); why != "" && rollout.Name == class {
				return fmt.Sprintf("AMIPolicy %s is waiting, because %s", policy.Name, why)
			}
		}
	}
	return ""
}

func driftHeld(rollout *v1alpha1.Rollout, nodePool string) string {
	holds := func(release v1alpha1.Release, trial v1alpha1.Trial) string {
		return lo.If(trial.Halted, "there are signs of failure on "+Title(release)).ElseIf(trial.PodsStarting, "the first pods on "+Title(release)+" are still starting").Else("")
	}
	var why string
	if c := rollout.Candidate; c != nil && (slices.Contains(c.NodePools, nodePool) || slices.Contains(lo.FromPtr(c.Canaries).NodePools, nodePool)) {
		why = holds(c.Release, c.Trial)
	}
	return cmp.Or(why, holds(lo.FromPtr(rollout.Stable), lo.FromPtr(rollout.Probation)))
}
