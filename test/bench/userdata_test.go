package bench

import (
	"testing"
	"time"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

// BenchmarkTemplatedScaleUp times the same scale-up with AL2023 and with a template that reads a Secret, each on a new cluster.
func BenchmarkTemplatedScaleUp(b *testing.B) {
	const template = "## template: karpenter\n#!/bin/sh\njoin {{ .ClusterEndpoint }} {{ secret \"join\" \"token\" | shellQuote }} {{ .KubeletArgs }}\n"
	var stock scaleUp
	b.Run("AL2023", func(b *testing.B) { stock = measureScaleUp(b, objects.NodeClass("scale")) })
	b.Run("template", func(b *testing.B) {
		templated := measureScaleUp(b, objects.CustomNodeClass("scale", template))
		if stock.took > 0 {
			b.ReportMetric(templated.took.Seconds()/stock.took.Seconds(), "x-AL2023")
			NewWithT(b).Expect(templated.launchTemplates).To(BeNumerically("<=", stock.launchTemplates))
		}
	})
}

type scaleUp struct {
	took            time.Duration
	launchTemplates int
}

func measureScaleUp(b *testing.B, class *v1.EC2NodeClass) scaleUp {
	env := start(b, sandbox.Options{})
	pool := objects.NodePool(class.Name, class)
	env.ExpectApplied(objects.TemplateSecret("join", map[string]string{"token": "value"}), class, pool)
	env.EventuallyExpectCondition(pool, "Ready", metav1.ConditionTrue, "")

	app := objects.Deployment(class.Name, nodeCount(), objects.InPool(pool))
	began := time.Now()
	env.ExpectApplied(app)
	// The usual poll is too coarse for a ratio.
	env.Eventually(func() int32 { return environment.Current(env, app).Status.ReadyReplicas }).WithPolling(50 * time.Millisecond).Should(BeEquivalentTo(nodeCount()))
	result := scaleUp{took: time.Since(began), launchTemplates: len(env.AWS.Calls().To("ec2", "CreateLaunchTemplate").Succeeded())}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(result.took.Seconds(), "s")
	b.ReportMetric(float64(result.launchTemplates), "launch-templates")
	return result
}
