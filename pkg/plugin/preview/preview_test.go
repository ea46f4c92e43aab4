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

func TestPrintsTheSameEveryTime(t *testing.T) {
	const kubelet = `
  kubelet:
    systemReserved: {pid: "9", memory: 1Gi, cpu: "1"}
    kubeReserved: {pid: "9", memory: 1Gi, cpu: "1"}
    evictionHard: {nodefs.available: 5%, memory.available: 5%}
    evictionSoft: {nodefs.available: 9%, memory.available: 9%}
    evictionSoftGracePeriod: {nodefs.available: 1m, memory.available: 1m}`
	const own = `# --system-reserved="pid=1,cpu=1"`
	for _, family := range families {
		t.Run(family, func(t *testing.T) {
			g, request := NewWithT(t), Request{ClusterEndpoint: "https://a.example"}
			file := strings.Replace(withBody(own), "Custom", family+kubelet, 1) +
				"      taints: [{key: b, effect: NoSchedule}, {key: a, effect: NoSchedule}]\n" +
				"      requirements: [{key: size, operator: In, values: [s, m, l]}, {key: rack, operator: Exists}]\n"
			first, err := run(t, request, file)
			g.Expect(err).NotTo(HaveOccurred())
			for range 20 {
				g.Expect(run(t, request, file)).To(Equal(first))
			}
			if family == "AL2" {
				g.Expect(first.UserData).To(And(ContainSubstring(own), ContainSubstring(`--system-reserved="cpu=1,memory=1Gi,pid=9"`)))
			}
		})
	}
}

func TestWarnsOfOutputThatItsReaderWouldRefuse(t *testing.T) {
	NewWithT(t).Expect(run(t, Request{}, withBody(`#!/bin/bash{{ "\r" }}`))).To(And(
		HaveField("UserData", "#!/bin/bash\r\n"), HaveField("Warnings", ContainElement(ContainSubstring("line 1 of the output ends in a carriage return")))))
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
