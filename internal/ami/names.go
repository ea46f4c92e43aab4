package ami

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// versionInName finds the v20261201 of an EKS image, the v1.46.0 of Bottlerocket and the 2026.12.01 of Windows.
var versionInName = regexp.MustCompile(`-(v\d{8}|v\d+\.\d+\.\d+|\d{4}\.\d\d\.\d\d)(?:-[0-9a-f]+)?$`)

// namedByVersion matches the names whose version stands for one build. Every build of eks-v1.33.0-1764590400 has the same.
var namedByVersion = regexp.MustCompile(`^bottlerocket-|-(?:v\d{8}|\d{4}\.\d\d\.\d\d)$`)

var aliasOfVersion = regexp.MustCompile(`^(?:al2|al2023|bottlerocket)@(v?\d.*)`)

// nodeGroupVersion is how EKS shows a node group's release: 1.33.5-20261201, or 1.46.0-431fe75a for Bottlerocket.
var nodeGroupVersion = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)-([0-9a-f]{8})$`)

// kubernetesInName finds the minor version in the names of AWS's images, and in others that say k8s-1.34 or the like.
var kubernetesInName = regexp.MustCompile(`(?i)(?:^amazon-eks-.*|(?:k8s|kubernetes|eks|eks_optimized))[-_ ]v?1\.(\d\d)(?:\D|$)`)

// TooNew returns an image whose name shows that it is for a later minor version than the control plane's, such as 1.34.
// A kubelet must not be newer than the API server.
func TooNew(images []v1alpha1.Image, controlPlane string) (v1alpha1.Image, bool) {
	limit, err := strconv.Atoi(strings.TrimPrefix(controlPlane, "1."))
	return lo.Find(images, func(image v1alpha1.Image) bool {
		minor, _ := strconv.Atoi(lo.NthOrEmpty(kubernetesInName.FindStringSubmatch(image.Name), 1))
		return err == nil && minor > limit
	})
}

// Name returns what people call a set of images: the version or name of the first, which is the newest.
// The plugin approves, expedites and blocks by it, so it must not name later builds too.
func Name(images []v1alpha1.Image) string {
	if len(images) == 0 {
		return ""
	}
	first := images[0]
	return cmp.Or(lo.Ternary(namedByVersion.MatchString(first.Name), version(first), ""), first.Name, first.ID)
}

// Describe lists images by name.
func Describe(images []v1alpha1.Image) string {
	return strings.Join(lo.Uniq(lo.Map(images, func(image v1alpha1.Image, _ int) string { return cmp.Or(image.Name, image.ID) })), ", ")
}

func version(image v1alpha1.Image) string {
	if match := versionInName.FindStringSubmatch(image.Name); match != nil {
		return match[1]
	}
	return ""
}

// matches reports whether a pattern names an image by its ID, name or version. Case and surrounding space are ignored.
// A version may lack its v, or be written as an alias or as a node group shows it:
// a block that silently matched nothing would let the release through.
func matches(pattern v1alpha1.ImagePattern, image v1alpha1.Image) bool {
	glob := strings.ToLower(strings.TrimSpace(string(pattern)))
	glob = aliasOfVersion.ReplaceAllString(glob, "$1")
	if parts := nodeGroupVersion.FindStringSubmatch(glob); parts != nil {
		if wildcardMatch("*-v"+parts[1]+"-"+parts[2], image.Name) || wildcardMatch("amazon-eks-*-v"+parts[2], image.Name) {
			return true
		}
	}
	return slices.ContainsFunc([]string{image.ID, image.Name, version(image), strings.TrimPrefix(version(image), "v")}, func(text string) bool {
		return text != "" && wildcardMatch(glob, strings.ToLower(text))
	})
}

// wildcardMatch knows only * and ?, as EC2's filters do. path.Match would trip on the / and [ that image names may hold.
func wildcardMatch(glob, text string) bool {
	g, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case g < len(glob) && glob[g] == '*':
			star, resume, g = g, t, g+1
		case g < len(glob) && (glob[g] == '?' || glob[g] == text[t]):
			g, t = g+1, t+1
		case star >= 0:
			resume++
			g, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(glob[g:], "*") == ""
}

// AnyMatches reports whether some pattern names some image.
func AnyMatches(patterns []v1alpha1.ImagePattern, images []v1alpha1.Image) bool {
	return slices.ContainsFunc(patterns, func(pattern v1alpha1.ImagePattern) bool {
		return slices.ContainsFunc(images, func(image v1alpha1.Image) bool { return matches(pattern, image) })
	})
}
