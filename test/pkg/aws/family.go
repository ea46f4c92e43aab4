package aws

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

// Family is an operating system for which AWS publishes EKS-optimized AMIs.
type Family string

// The families.
const (
	AL2023       Family = "AL2023"
	AL2          Family = "AL2"
	Bottlerocket Family = "Bottlerocket"
	Windows2019  Family = "Windows2019"
	Windows2022  Family = "Windows2022"
	Windows2025  Family = "Windows2025"
)

// Variant is one image of a release.
type Variant struct {
	Architecture string
	// Accelerator is "standard", "nvidia" or "neuron".
	Accelerator string
}

// The variants.
var (
	Standard    = Variant{ec2.X86, "standard"}
	StandardARM = Variant{ec2.ARM64, "standard"}
	NVIDIA      = Variant{ec2.X86, "nvidia"}
	NVIDIAARM   = Variant{ec2.ARM64, "nvidia"}
	Neuron      = Variant{ec2.X86, "neuron"}
)

// Families returns every family.
func Families() []Family {
	return []Family{AL2023, AL2, Bottlerocket, Windows2019, Windows2022, Windows2025}
}

// Variants returns the variants that a family has, or none if there is no such family.
func (f Family) Variants() []Variant {
	switch f {
	case AL2023:
		return []Variant{Standard, StandardARM, NVIDIA, NVIDIAARM, Neuron}
	case AL2:
		return []Variant{Standard, StandardARM, NVIDIA}
	case Bottlerocket:
		return []Variant{Standard, StandardARM, NVIDIA, NVIDIAARM}
	case Windows2019, Windows2022, Windows2025:
		return []Variant{Standard}
	}
	return nil
}

// listing is how AWS publishes one variant of a release.
type listing struct {
	image ec2.Image
	// moving is the parameter path that follows the recommended release, and pinned are those that never move.
	moving string
	pinned []string
}

func (r Release) listing(v Variant) listing {
	switch r.Family {
	case AL2023:
		name := fmt.Sprintf("amazon-eks-node-al2023-%s-%s-%s-%s", v.Architecture, v.Accelerator, r.KubernetesVersion, r.Version)
		return r.amazonLinux(name, fmt.Sprintf("amazon-linux-2023/%s/%s", v.Architecture, v.Accelerator), "EKS-optimized Kubernetes node based on Amazon Linux 2023")
	case AL2:
		suffix := map[Variant]string{StandardARM: "-arm64", NVIDIA: "-gpu"}[v]
		name := fmt.Sprintf("amazon-eks%s-node-%s-%s", suffix, r.KubernetesVersion, r.Version)
		return r.amazonLinux(name, "amazon-linux-2"+suffix, "EKS Kubernetes Worker AMI with AmazonLinux2 image")
	case Bottlerocket:
		return r.bottlerocket(v)
	default:
		base := fmt.Sprintf("Windows_Server-%s-English-Core-EKS_Optimized-%s", strings.TrimPrefix(string(r.Family), "Windows"), r.KubernetesVersion)
		return listing{
			image: ec2.Image{
				Name: base + strings.TrimPrefix(r.ReleaseVersion, r.KubernetesVersion), OwnerID: "801119661308", Windows: true,
				Volumes: []ec2.Volume{{DeviceName: "/dev/sda1", SizeGiB: 50}},
			},
			moving: "/aws/service/ami-windows-latest/" + base,
		}
	}
}

func (r Release) amazonLinux(name, directory, description string) listing {
	path := fmt.Sprintf("/aws/service/eks/optimized-ami/%s/%s/", r.KubernetesVersion, directory)
	return listing{
		image:  ec2.Image{Name: name, Description: fmt.Sprintf("%s, (k8s: %s.0, containerd: 2.*)", description, r.KubernetesVersion), OwnerID: "602401143452"},
		moving: path + "recommended", pinned: []string{path + name},
	}
}

func (r Release) bottlerocket(v Variant) listing {
	flavor := "aws-k8s-" + r.KubernetesVersion + lo.Ternary(v.Accelerator == NVIDIA.Accelerator, "-nvidia", "")
	name := fmt.Sprintf("bottlerocket-%s-%s-v%s", flavor, lo.Ternary(v.Architecture == ec2.ARM64, "aarch64", ec2.X86), r.ReleaseVersion)
	path := fmt.Sprintf("/aws/service/bottlerocket/%s/%s/", flavor, v.Architecture)
	return listing{
		image: ec2.Image{
			Name: name, Description: name, OwnerID: "651937483462",
			Volumes: []ec2.Volume{{DeviceName: "/dev/xvda", SizeGiB: 2}, {DeviceName: "/dev/xvdb", SizeGiB: 20}},
		},
		moving: path + "latest", pinned: []string{path + strings.TrimPrefix(r.Version, "v"), path + r.ReleaseVersion},
	}
}

// releaseVersion returns the name by which managed node groups know a release.
func releaseVersion(family Family, kubernetesVersion, version string) string {
	number := strings.TrimPrefix(version, "v")
	switch family {
	case AL2023, AL2:
		return kubernetesVersion + ".0-" + number
	case Bottlerocket:
		return fmt.Sprintf("%s-%08x", number, crc32.ChecksumIEEE([]byte(number)))
	default:
		return fmt.Sprintf("%s-%s.%s.%s", kubernetesVersion, number[:4], number[4:6], number[6:])
	}
}

// parameters returns what SSM holds under one of an image's paths.
func (r Release) parameters(path string, image ec2.Image) map[string]string {
	if r.Family == Bottlerocket {
		return map[string]string{path + "/image_id": image.ID, path + "/image_version": r.ReleaseVersion}
	}
	fields := map[string]string{"schema_version": "2", "image_id": image.ID, "image_name": image.Name, "release_version": r.ReleaseVersion}
	parameters := map[string]string{path: string(lo.Must(json.Marshal(fields)))}
	for name, value := range fields {
		if !image.Windows || name == "image_id" {
			parameters[path+"/"+name] = value
		}
	}
	return parameters
}
