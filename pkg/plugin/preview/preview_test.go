package preview

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	awsfake "github.com/aws/karpenter-provider-aws/pkg/fake"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

func withBody(body string) string {
	return strings.Replace(bothYAML, "é {{ .Labels.team }}\n    ---", body, 1)
}

func TestPicksANodeThatThePoolAllows(t *testing.T) {
	file := withBody("{{ .Architecture }} {{ .CapacityType }} {{ .Kubelet.MaxPods }} {{ .KubeletConfig.kubeReserved.cpu }}")
	for requirements, want := range map[string]string{
		"[]": "amd64 on-demand 29 70m\n",
		"[{key: kubernetes.io/arch, operator: In, values: [arm64]}]":                     "arm64 on-demand 29 70m\n",
		"[{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]":              "amd64 spot 29 70m\n",
		"[{key: node.kubernetes.io/instance-type, operator: In, values: [r7g.4xlarge]}]": "arm64 on-demand 234 110m\n",
	} {
		NewWithT(t).Expect(run(t, Request{}, file+"      requirements: "+requirements)).To(And(
			HaveField("UserData", want), HaveField("Warnings", Not(ContainElement(ContainSubstring("rule out"))))))
	}
}

func TestWarnsOfANodeThatThePoolRulesOut(t *testing.T) {
	file := withBody("{{ .Architecture }} {{ .NodeTaints }}") + "      requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]"
	NewWithT(t).Expect(run(t, Request{InstanceType: "c6g.large"}, file)).To(And(
		HaveField("UserData", HavePrefix("arm64")), HaveField("Warnings", ConsistOf(ContainSubstring("NodePool p rule out c6g.large")))))
}

func TestResolvesKubeletExpressions(t *testing.T) {
	file := strings.Replace(withBody("{{ .Kubelet.MaxPods }}"), "Custom", "Custom\n  kubelet: {maxPods: vcpus * 10}", 1)
	NewWithT(t).Expect(run(t, Request{InstanceType: "m5.4xlarge"}, file)).To(HaveField("UserData", "160\n"))
}

func TestShowsUpstreamsMerge(t *testing.T) {
	file := strings.Replace(withBody(`echo {{ secret "join" "token" }}`), "amiFamily: Custom", "amiSelectorTerms: [{alias: al2023@latest}]", 1)
	NewWithT(t).Expect(run(t, Request{ClusterEndpoint: "https://a.example"}, file)).To(HaveField("UserData",
		And(ContainSubstring("echo <secret:join/token>"), ContainSubstring("apiServerEndpoint: https://a.example"), ContainSubstring("team=etl"))))
	NewWithT(t).Expect(run(t, Request{}, file)).Error().To(MatchError(ContainSubstring("amiFamily AL2023 needs the cluster endpoint")))
}

func TestShowsTheCauseThatTheControllerWithholds(t *testing.T) {
	file := strings.Replace(withBody(`motd = {{ secret "a" "b" }}`), "Custom", "Bottlerocket", 1)
	NewWithT(t).Expect(run(t, Request{ClusterEndpoint: "https://a.example"}, file)).Error().To(MatchError(ContainSubstring("toml")))
}

func TestShowsGzipAsText(t *testing.T) {
	NewWithT(t).Expect(run(t, Request{}, strings.Replace(bothYAML, "template: karpenter", "template: karpenter gzip", 1))).To(And(
		HaveField("UserData", "é etl\n---\n"), HaveField("Notes", ContainElement(ContainSubstring("gzipped")))))
}

func TestShowsUnmarkedTextAsItIs(t *testing.T) {
	NewWithT(t).Expect(run(t, Request{}, strings.Replace(bothYAML, "## template: karpenter", "#!/bin/sh", 1))).To(And(
		HaveField("UserData", "#!/bin/sh\né {{ .Labels.team }}\n---\n"), HaveField("Warnings", ConsistOf(ContainSubstring("line 2 uses .Labels")))))
}

// Upstream's fake holds what EC2 said about each of its instance types.
func TestEstimatesAgreeWithEC2(t *testing.T) {
	g := NewWithT(t)
	for _, described := range lo.Must(awsfake.NewEC2API().DescribeInstanceTypes(t.Context(), &ec2.DescribeInstanceTypesInput{})).InstanceTypes {
		name := string(described.InstanceType)
		estimated, err := describeInstanceType(name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(estimated.VCpuInfo.DefaultVCpus).To(Equal(described.VCpuInfo.DefaultVCpus), name)
		g.Expect(estimated.ProcessorInfo.SupportedArchitectures).To(Equal(described.ProcessorInfo.SupportedArchitectures), name)
		g.Expect(instancetype.ENILimitedPods(t.Context(), estimated, 0, nil)).To(Equal(instancetype.ENILimitedPods(t.Context(), described, 0, nil)), name)
		if !lo.Contains([]byte("pi"), name[0]) {
			g.Expect(estimated.MemoryInfo.SizeInMiB).To(Equal(described.MemoryInfo.SizeInMiB), name)
		}
	}
}
