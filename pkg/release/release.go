// Package release decides which AMI release each NodePool launches. It does no I/O: Plan takes
// the saved state, observations and a time, and returns the next state and what to do about it.
package release

import (
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const defaultJoinTimeout v1alpha1.Duration = "10m"

func imageIDs(images []v1alpha1.Image) []string {
	return lo.Map(images, func(image v1alpha1.Image, _ int) string { return image.ID })
}
