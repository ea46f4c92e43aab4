package nodegroup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
)

// Image is an AMI that can be launched.
type Image struct {
	ID, Name, Description string
	// Architecture is x86_64 or arm64.
	Architecture string
	RootDevice   string
	Volumes      []Volume
	Windows      bool
	// Amazon is set if AWS published the image.
	Amazon bool
}

// Machine is what EC2 knows about an instance, and Auto Scaling does not.
type Machine struct {
	ImageID    string
	LaunchedAt time.Time
}

// EC2 has no field for what an image holds, so these read the names that publishers give.
var (
	families = []struct {
		name    string
		pattern *regexp.Regexp
	}{
		{"Bottlerocket", regexp.MustCompile(`(?i)bottlerocket`)},
		{"AL2023", regexp.MustCompile(`(?i)(^|[^a-z])al2023|amazon[-_ ]?linux[-_ ]?2023`)},
		{"AL2", regexp.MustCompile(`(?i)^amazon-eks-(arm64-|gpu-)?node-1\.|(^|[^a-z0-9])(al2|amazon[-_ ]?linux[-_ ]?2)([^a-z0-9]|$)`)},
		{"Windows2019", regexp.MustCompile(`(?i)windows[-_ ]?(server)?[-_ ]?2019`)},
		{"Windows2022", regexp.MustCompile(`(?i)windows[-_ ]?(server)?[-_ ]?2022`)},
		{"Windows2025", regexp.MustCompile(`(?i)windows[-_ ]?(server)?[-_ ]?2025`)},
		{"Ubuntu", regexp.MustCompile(`(?i)ubuntu`)},
		{"Flatcar", regexp.MustCompile(`(?i)flatcar`)},
		{"Talos", regexp.MustCompile(`(?i)talos`)},
	}
	kubernetesVersion = regexp.MustCompile(`(?i)(?:k8s|eks|kubernetes|node|standard|nvidia|neuron|optimized)[-_: ]+v?(1\.\d\d)(?:\D|$)`)

	al2023Name       = regexp.MustCompile(`^amazon-eks-node-al2023-(x86_64|arm64)-(standard|nvidia|neuron)(?:-\d+)?-(1\.\d+)-v\d{8}$`)
	al2Name          = regexp.MustCompile(`^amazon-eks(-arm64|-gpu)?-node-(1\.\d+)-v\d{8}$`)
	bottlerocketName = regexp.MustCompile(`^bottlerocket-aws-k8s-1\.\d+(-nvidia)?(-fips)?-(?:x86_64|aarch64|arm64)-v(\d+\.\d+\.\d+-[0-9a-f]+)$`)
	windowsName      = regexp.MustCompile(`^Windows_Server-(\d{4})-English-(Core|Full)-EKS_Optimized-(1\.\d+-[\d.]+)$`)

	commitSuffix = regexp.MustCompile(`-[0-9a-f]+$`)
	number       = regexp.MustCompile(`\d+`)
)

// FamilyOf returns the OS family that an image's name or a Node's osImage mentions, as amiFamily spells it, or nothing.
func FamilyOf(text string) string {
	for _, family := range families {
		if family.pattern.MatchString(text) {
			return family.name
		}
	}
	return ""
}

// Family returns the image's OS family, or nothing if neither its name nor its description tells.
func (i Image) Family() string {
	return lo.CoalesceOrEmpty(FamilyOf(i.Name), FamilyOf(i.Description))
}

// KubernetesVersion returns the image's minor version, such as 1.34, or nothing if neither its name nor its description tells.
func (i Image) KubernetesVersion() string {
	if match := kubernetesVersion.FindStringSubmatch(i.Name + "\n" + i.Description); match != nil {
		return match[1]
	}
	return ""
}

// Release is how a managed node group asks for one of the images that AWS publishes for EKS.
type Release struct {
	// AMIType is EKS's, such as AL2023_x86_64_STANDARD. It stands for a family, an architecture and a variant.
	AMIType string
	// Version is the release version, if the image's name holds all of it. Otherwise the SSM parameter Parameter does.
	Version, Parameter string
}

// Release reads the name of an EKS-optimized image, or of a copy that kept it. The result is false for any other.
func (i Image) Release() (Release, bool) {
	const parameter = "/aws/service/eks/optimized-ami/%s/%s/%s/release_version"
	architecture := lo.Ternary(i.Architecture == "arm64", "ARM_64", "x86_64")
	if m := al2023Name.FindStringSubmatch(i.Name); m != nil {
		return Release{
			AMIType:   "AL2023_" + architecture + "_" + strings.ToUpper(m[2]),
			Parameter: fmt.Sprintf(parameter, m[3], "amazon-linux-2023/"+m[1]+"/"+m[2], i.Name),
		}, true
	}
	if m := al2Name.FindStringSubmatch(i.Name); m != nil {
		return Release{
			AMIType:   "AL2_" + architecture + lo.Ternary(m[1] == "-gpu", "_GPU", ""),
			Parameter: fmt.Sprintf(parameter, m[2], "amazon-linux-2"+m[1], i.Name),
		}, true
	}
	if m := bottlerocketName.FindStringSubmatch(i.Name); m != nil {
		return Release{AMIType: "BOTTLEROCKET_" + architecture + strings.ToUpper(strings.ReplaceAll(m[1]+m[2], "-", "_")), Version: m[3]}, true
	}
	if m := windowsName.FindStringSubmatch(i.Name); m != nil {
		return Release{AMIType: "WINDOWS_" + strings.ToUpper(m[2]) + "_" + m[1] + "_x86_64", Version: m[3]}, true
	}
	return Release{}, false
}

// Older reports whether one release version of an AMI type came before another.
func Older(amiType, version, than string) bool {
	numbers := func(version string) []int {
		if strings.HasPrefix(amiType, "BOTTLEROCKET") {
			version = commitSuffix.ReplaceAllString(version, "")
		}
		return lo.Map(number.FindAllString(version, -1), func(digits string, _ int) int {
			n, _ := strconv.Atoi(digits) // Too many digits give the largest int, which still sorts.
			return n
		})
	}
	return slices.Compare(numbers(version), numbers(than)) < 0
}
