package nodegroup

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestWhatAnImagesNameTells(t *testing.T) {
	const parameter = "/aws/service/eks/optimized-ami/"
	for _, tc := range []struct {
		image              Image
		family, kubernetes string
		release            Release
	}{
		{Image{Name: "amazon-eks-node-al2023-x86_64-standard-1.31-v20250103"}, "AL2023", "1.31", Release{
			AMIType: "AL2023_x86_64_STANDARD", Parameter: parameter + "1.31/amazon-linux-2023/x86_64/standard/amazon-eks-node-al2023-x86_64-standard-1.31-v20250103/release_version",
		}},
		{Image{Name: "amazon-eks-node-al2023-arm64-nvidia-1.33-v20251103", Architecture: "arm64"}, "AL2023", "1.33", Release{
			AMIType: "AL2023_ARM_64_NVIDIA", Parameter: parameter + "1.33/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.33-v20251103/release_version",
		}},
		{Image{Name: "amazon-eks-gpu-node-1.30-v20250103"}, "AL2", "1.30", Release{
			AMIType: "AL2_x86_64_GPU", Parameter: parameter + "1.30/amazon-linux-2-gpu/amazon-eks-gpu-node-1.30-v20250103/release_version",
		}},
		{Image{Name: "bottlerocket-aws-k8s-1.33-x86_64-v1.46.0-431fe75a"}, "Bottlerocket", "1.33", Release{AMIType: "BOTTLEROCKET_x86_64", Version: "1.46.0-431fe75a"}},
		{Image{Name: "bottlerocket-aws-k8s-1.33-fips-aarch64-v1.46.0-431fe75a", Architecture: "arm64"}, "Bottlerocket", "1.33",
			Release{AMIType: "BOTTLEROCKET_ARM_64_FIPS", Version: "1.46.0-431fe75a"}},
		{Image{Name: "Windows_Server-2022-English-Core-EKS_Optimized-1.32-2025.06.13"}, "Windows2022", "1.32", Release{AMIType: "WINDOWS_CORE_2022_x86_64", Version: "1.32-2025.06.13"}},
		{Image{Name: "ubuntu-eks/k8s_1.31/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20250101"}, "Ubuntu", "1.31", Release{}},
		{Image{Name: "hardened-7", Description: "EKS-optimized Kubernetes node based on Amazon Linux 2023, (k8s: 1.32.3, containerd: 1.7.*)"}, "AL2023", "1.32", Release{}},
		{Image{Name: "golden-1.12"}, "", "", Release{}},
		{Image{Name: "internal2-global2023"}, "", "", Release{}},
	} {
		t.Run(tc.image.Name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(tc.image.Family()).To(Equal(tc.family))
			g.Expect(tc.image.KubernetesVersion()).To(Equal(tc.kubernetes))
			release, ok := tc.image.Release()
			g.Expect(release).To(Equal(tc.release))
			g.Expect(ok).To(Equal(tc.release != Release{}))
		})
	}
}

func TestTheFamilyOfANodesOSImage(t *testing.T) {
	for osImage, family := range map[string]string{
		"Amazon Linux 2":                        "AL2",
		"Amazon Linux 2023.6.20250115":          "AL2023",
		"Bottlerocket OS 1.46.0 (aws-k8s-1.33)": "Bottlerocket",
		"Windows Server 2022 Datacenter":        "Windows2022",
		"Debian GNU/Linux 12 (bookworm)":        "",
	} {
		NewWithT(t).Expect(FamilyOf(osImage)).To(Equal(family), osImage)
	}
}

func TestReleasesAreOrderedByTheirNumbers(t *testing.T) {
	g := NewWithT(t)
	for _, tc := range [][3]string{
		{"AL2023_x86_64_STANDARD", "1.31.9-20250601", "1.31.10-20250701"},
		{"AL2023_x86_64_STANDARD", "1.31.3-20241213", "1.31.3-20250103"},
		{"BOTTLEROCKET_x86_64", "1.9.0-99999999", "1.10.0-0000000a"},
		{"WINDOWS_CORE_2022_x86_64", "1.32-2025.06.13", "1.32-2025.10.01"},
	} {
		g.Expect(Older(tc[0], tc[1], tc[2])).To(BeTrue(), "%v", tc)
		g.Expect(Older(tc[0], tc[2], tc[1])).To(BeFalse(), "%v", tc)
	}
	g.Expect(Older("BOTTLEROCKET_x86_64", "1.9.0-11111111", "1.9.0-22222222")).To(BeFalse())
}
