package userdata

import (
	"errors"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

const header = "## template: karpenter\n"

func testNode() Node {
	return Node{
		ClusterName: "prod", ClusterEndpoint: "https://api.example:6443", ClusterCIDR: "10.100.0.0/16", CABundle: "Q0E=",
		Region: "eu-west-1", KubernetesVersion: "1.34", NodePool: "batch", NodeClass: "k3s", CapacityType: "spot",
		AMIFamily: awsv1.AMIFamilyCustom, AMIID: "ami-1", Architecture: "arm64",
		Labels: map[string]string{"team": "batch", "app": "etl"},
		Taints: []corev1.Taint{karpv1.UnregisteredNoExecuteTaint, {Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}},
		Kubelet: awsv1.KubeletConfiguration{
			"maxPods": awsv1.JSONValue(29), "cpuCFSQuota": awsv1.JSONValue(false), "clusterDNS": awsv1.JSONValue([]string{"10.100.0.10"}),
		},
		KubeReserved: []corev1.ResourceList{reservation("70m", "574Mi")},
	}
}

func reservation(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func render(source string, node Node, secrets Secrets) (Output, error) {
	template, err := Parse(source)
	if err != nil {
		return Output{}, err
	}
	return template.Render(node, secrets)
}

func textOf(t *testing.T, body string, node Node) string {
	t.Helper()
	output, err := render(header+body, node, nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return output.Text
}

func faultOf(t *testing.T, source string, node Node, secrets Secrets) *Error {
	t.Helper()
	output, err := render(source, node, secrets)
	fault, ok := errors.AsType[*Error](err)
	NewWithT(t).Expect(ok).To(BeTrue(), "got the error %v and the text %.200q", err, output.Text)
	return fault
}

func secretOf(value string) Secrets {
	return func(string, string) (string, error) { return value, nil }
}

func expectTexts(t *testing.T, node Node, cases map[string]string) {
	t.Helper()
	for body, want := range cases {
		t.Run(body, func(t *testing.T) { NewWithT(t).Expect(textOf(t, body, node)).To(Equal(want)) })
	}
}
