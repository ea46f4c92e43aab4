// Package release decides which AMI release each NodePool launches. It does no I/O: Plan takes the saved state,
// observations and a time, and returns the next state and what to do about it.
//
// It joins three parts that do not know each other's business: ami finds releases, staging moves one through
// the stages, and health judges its nodes.
package release

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func imagesOf(release *v1alpha1.Release) []v1alpha1.Image {
	if release == nil {
		return nil
	}
	return release.Images
}

func newRelease(images []v1alpha1.Image, now time.Time) v1alpha1.Release {
	return v1alpha1.Release{Name: ami.Name(images), FirstSeen: kube.Stamp(now), Images: slices.Clone(images)}
}

// Known returns the releases that a rollout has in service or in reserve, oldest first.
func Known(rollout *v1alpha1.Rollout) []*v1alpha1.Release {
	var releases []*v1alpha1.Release
	for i := range slices.Backward(rollout.Previous) {
		releases = append(releases, &rollout.Previous[i])
	}
	if rollout.Stable != nil {
		releases = append(releases, rollout.Stable)
	}
	if rollout.Candidate != nil {
		releases = append(releases, &rollout.Candidate.Release)
	}
	for i := range rollout.Waiting {
		releases = append(releases, &rollout.Waiting[i])
	}
	return releases
}

// releaseFor returns what a NodePool launches. It has no images while no release is usable.
func releaseFor(rollout *v1alpha1.Rollout, nodePool string) v1alpha1.Release {
	if rollout.Candidate != nil && slices.Contains(rollout.Candidate.NodePools, nodePool) {
		return rollout.Candidate.Release
	}
	return lo.FromPtr(rollout.Stable)
}
