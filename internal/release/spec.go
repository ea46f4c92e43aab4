package release

import (
	"cmp"
	"slices"
	"strings"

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

// followSpec names every revision. Unless edits are staged, it gives what is in service or waiting the class's present spec.
// Previous releases keep the revision that they were, until a rollback returns to one.
func (p *planner) followSpec() {
	if p.seen.History == nil {
		return
	}
	staged := p.staged()
	if !staged {
		p.SpecDigest = p.seen.SpecDigest
		p.applyEdits()
	}
	for i, release := range Known(&p.Rollout) {
		waiting := i >= len(Known(&p.Rollout))-len(p.Waiting)
		if release.Revision != "" && release.SpecDigest != "" && (i < len(p.Previous) || (staged && !waiting)) {
			continue
		}
		edited := release.SpecDigest != "" && release.SpecDigest != p.seen.SpecDigest
		*release = p.withSpec(*release, p.specForReleases())
		if edited && release == p.Stable {
			release.Edits = nil
			p.announce(*release, "EditApplied", "The class was edited, and release %s now launches with its new spec", release.Name)
		}
	}
	for i, rejection := range p.Rejected {
		if rejection.Revision == "" {
			p.Rejected[i].Revision = revision.Name(p.Name, rejection.ImageIDs, p.seen.SpecDigest)
		}
	}
}

// applyEdits ends what was left of staging edits when that was turned off.
func (p *planner) applyEdits() {
	if c := p.Candidate; c != nil && len(c.Edits) > 0 && ami.Same(c.Images, imagesOf(p.running())) {
		p.Candidate = nil
	}
	p.Rejected = slices.DeleteFunc(p.Rejected, func(r v1alpha1.Rejection) bool {
		return r.SpecDigest == p.seen.SpecDigest && len(r.ImageIDs) == 0
	})
}

// specForReleases is the spec that a new release is launched with. While an edit is not in effect, patching goes on
// without it, unless the edit is what selects the release.
func (p *planner) specForReleases() string {
	if p.staged() && !p.running().CarriedOver {
		return p.running().SpecDigest
	}
	return lo.Ternary(p.staged(), p.SpecDigest, p.seen.SpecDigest)
}

// restored returns a previous release as a rollback launches it.
func (p *planner) restored(release v1alpha1.Release) v1alpha1.Release {
	if p.rules.spec.NodeClassEdits == v1alpha1.NodeClassEditsStaged && release.SpecDigest != "" {
		return release
	}
	return p.withSpec(release, p.seen.SpecDigest)
}

// withSpec returns the revision of a release that has a given spec.
func (p *planner) withSpec(release v1alpha1.Release, digest string) v1alpha1.Release {
	if p.seen.History != nil {
		release.SpecDigest, release.Revision = digest, revision.Name(p.Name, ami.IDs(release.Images), digest)
	}
	return release
}

func (p *planner) newRelease(images []v1alpha1.Image) v1alpha1.Release {
	return p.withSpec(newRelease(images, p.Now), p.specForReleases())
}

// SpecOf says which spec a NodeClaim runs, given the digest and upstream's hash of the stable one. A claim that was
// launched from another counts as stable if upstream sees no reason to replace it, as when a subnet was only added.
func SpecOf(claim *karpv1.NodeClaim, rollout *v1alpha1.Rollout, stableDigest, stableHash string) string {
	recorded := cmp.Or(claim.Annotations[apis.SpecDigestAnnotationKey], health.UnknownSpec)
	if recorded == stableDigest {
		return recorded
	}
	tried := lo.FromPtr(rollout.Candidate).SpecDigest
	if recorded == tried || slices.ContainsFunc(rollout.Rejected, func(r v1alpha1.Rejection) bool { return r.SpecDigest == recorded }) {
		return recorded
	}
	hashDiffers := claim.Annotations[awsv1.AnnotationEC2NodeClassHashVersion] == awsv1.EC2NodeClassHashVersion && claim.Annotations[awsv1.AnnotationEC2NodeClassHash] != stableHash
	drifted := claim.StatusConditions(status.WithObservedOnly()).Get(karpv1.ConditionTypeDrifted)
	// While an edit is on trial, the cause may be that edit.
	selectorsDiffer := drifted.IsTrue() && slices.Contains(selectorDrifts, drifted.Reason) && (tried == "" || tried == stableDigest)
	return lo.Ternary(hashDiffers || selectorsDiffer, recorded, stableDigest)
}

// selectorDrifts are upstream's reasons for what its hash leaves out.
var selectorDrifts = []string{"SubnetDrift", "SecurityGroupDrift", "CapacityReservationDrift"}

// Blocks reports whether some pattern names a release's revision, or any of its images.
func Blocks(patterns []v1alpha1.ImagePattern, release v1alpha1.Release) bool {
	return namesRevision(patterns, release) || ami.AnyMatches(patterns, release.Images)
}

// namesRevision takes no wildcards, so that a pattern for images matches no revision by chance.
func namesRevision(patterns []v1alpha1.ImagePattern, release v1alpha1.Release) bool {
	return release.Revision != "" && slices.ContainsFunc(patterns, func(pattern v1alpha1.ImagePattern) bool {
		return strings.EqualFold(strings.TrimSpace(string(pattern)), release.Revision)
	})
}
