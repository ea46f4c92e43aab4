// Package ami knows what a release of images is: its variants and versions, the patterns that name it, and what an
// EC2NodeClass selects. It does no I/O, and knows nothing of stages or health.
package ami

import (
	"slices"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Lookup is one attempt to resolve a selection.
type Lookup struct {
	// Time is when it began.
	Time time.Time
	// Images are the newest of each variant, in order of preference.
	Images []v1alpha1.Image
	// Err says why it failed.
	Err error
}

// Facts are what EC2 says about an image.
type Facts struct {
	Created    time.Time
	Deprecated bool
	// Gone says that the image can no longer be launched: it was deregistered, disabled or unshared.
	Gone bool
}

// IDs may repeat an ID: one image can serve several variants.
func IDs(images []v1alpha1.Image) []string {
	return lo.Map(images, func(image v1alpha1.Image, _ int) string { return image.ID })
}

// Has reports whether an ID is among the images.
func Has(images []v1alpha1.Image, id string) bool {
	return slices.ContainsFunc(images, func(image v1alpha1.Image) bool { return image.ID == id })
}

// Same ignores order and repeats.
func Same(a, b []v1alpha1.Image) bool {
	return len(Without(a, b)) == 0 && len(Without(b, a)) == 0
}

// Without returns the images that are not among the others.
func Without(images, others []v1alpha1.Image) []v1alpha1.Image {
	return lo.Reject(images, func(image v1alpha1.Image, _ int) bool { return Has(others, image.ID) })
}

// Newer reports whether some variant of a was built after the same variant of b.
func Newer(a, b []v1alpha1.Image) bool {
	return slices.ContainsFunc(a, func(x v1alpha1.Image) bool {
		return slices.ContainsFunc(b, func(y v1alpha1.Image) bool {
			return x.Requirements == y.Requirements && x.ID != y.ID && x.Created != nil && y.Created != nil && y.Created.Before(x.Created)
		})
	})
}

// MissingVariants returns the images of before that have no counterpart in after.
func MissingVariants(before, after []v1alpha1.Image) []v1alpha1.Image {
	return lo.Reject(before, func(x v1alpha1.Image, _ int) bool {
		return slices.ContainsFunc(after, func(y v1alpha1.Image) bool { return x.Requirements == y.Requirements })
	})
}

// LateVariants returns the images that a release has newly left on an earlier version. AWS publishes variants one by one.
func LateVariants(running, next v1alpha1.Release) []v1alpha1.Image {
	return lo.Filter(next.Images, func(image v1alpha1.Image, _ int) bool {
		leftBefore := Has(running.Images, image.ID) && version(image) != running.Name
		return version(image) != "" && version(image) != next.Name && !leftBefore
	})
}

// Picker returns a function that gives the ID of the image that a node runs or would run, or "" if none fits it.
func Picker(images []v1alpha1.Image) func(imageID string, nodeLabels map[string]string) string {
	selectors := lo.Map(images, func(image v1alpha1.Image, _ int) labels.Selector {
		selector, err := labels.Parse(image.Requirements)
		return lo.Ternary(err == nil, selector, labels.Nothing())
	})
	return func(imageID string, nodeLabels map[string]string) string {
		if Has(images, imageID) {
			return imageID
		}
		if i := slices.IndexFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(nodeLabels)) }); i >= 0 {
			return images[i].ID
		}
		return ""
	}
}
