package release

import (
	"slices"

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

func (c change) VariantFor(node health.Node) string { return c.pick(node.ImageID, node.Labels) }

// runs reports whether a node was launched from a release, which may be nil.
func runs(node health.Node, release *v1alpha1.Release) bool {
	return ami.Has(imagesOf(release), node.ImageID)
}

// retired reports whether a node was launched from something that was taken out of service.
func retired(rejections []v1alpha1.Rejection, node health.Node) bool {
	return slices.ContainsFunc(rejections, func(r v1alpha1.Rejection) bool { return slices.Contains(r.ImageIDs, node.ImageID) })
}
