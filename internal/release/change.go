package release

import (
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// change is a move from one release, which may be nil, to another. It is the staging.Revision of a candidate.
type change struct {
	to, from *v1alpha1.Release
	pick     func(imageID string, labels map[string]string) string
}

func newChange(to, from *v1alpha1.Release) change {
	return change{to: to, from: from, pick: ami.Picker(to.Images)}
}

func (c change) RunsOn(node health.Node) bool { return runs(node, c.to) }

func (c change) OnTrial(node health.Node) bool { return runs(node, c.to) && !runs(node, c.from) }

func (c change) Changes(node health.Node) bool {
	replacement := health.Node{ImageID: c.VariantFor(node), SpecDigest: lo.Ternary(node.SpecDigest == "", "", c.to.SpecDigest)}
	return !c.RunsOn(node) && c.OnTrial(replacement)
}

func (c change) VariantFor(node health.Node) string { return c.pick(node.ImageID, node.Labels) }

// runs reports whether a node was launched from a release, which may be nil.
func runs(node health.Node, release *v1alpha1.Release) bool {
	if node.State == health.NodeUnlaunched {
		return release != nil && node.Revision == release.Revision
	}
	return ami.Has(imagesOf(release), node.ImageID) && (node.SpecDigest == "" || release.SpecDigest == "" || node.SpecDigest == release.SpecDigest)
}

// retired reports whether a node was launched from something that was taken out of service.
func retired(rejections []v1alpha1.Rejection, node health.Node) bool {
	return slices.ContainsFunc(rejections, func(r v1alpha1.Rejection) bool {
		return covers(r, node.SpecDigest, func(id string) bool { return id == node.ImageID })
	})
}

// covers reports whether something has what a rejected release changed: one of its images, its spec, or both together.
func covers(r v1alpha1.Rejection, specDigest string, hasImage func(id string) bool) bool {
	if r.SpecDigest == "" {
		return slices.ContainsFunc(r.ImageIDs, hasImage)
	}
	return r.SpecDigest == specDigest && (len(r.ImageIDs) == 0 || slices.ContainsFunc(r.ImageIDs, hasImage))
}

// Title is what messages call a release. An edit may share its images, and so its name, with the stable one.
func Title(release v1alpha1.Release) string {
	return lo.Ternary(len(release.Edits) > 0, release.Revision, release.Name)
}

// subject starts a sentence about a release.
func subject(release v1alpha1.Release) string {
	return lo.Ternary(len(release.Edits) > 0, "Revision ", "Release ") + Title(release)
}
