package symptoms_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

var env *environment.Environment

func TestSymptoms(t *testing.T) { environment.RunSuite(t, "Symptoms") }

var _ = BeforeSuite(func() { env = environment.Start(sandbox.Options{ControllerStopped: true}) })

var _ = It("shows an image's symptoms and a rule's, and heals when the rule is removed", func() {
	web, db := objects.Deployment("web", 1, nil), objects.Deployment("db", 1, nil)
	Expect(env.AWS.Publish(simaws.ReleaseOptions{Symptoms: []symptom.Rule{{Pods: symptom.NoNetwork, Labels: db.Labels}}})).Error().NotTo(HaveOccurred())
	Expect(env.AWS.CreateNodeGroup(simaws.NodeGroupOptions{Name: "system", Size: 1})).Error().NotTo(HaveOccurred())
	env.ExpectApplied(web, db)
	env.EventuallyExpectReady(web)
	waiting := func(reason string) OmegaMatcher {
		return ConsistOf(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Waiting", And(Not(BeNil()), HaveField("Reason", reason))))))
	}
	kernelReady := func(status corev1.ConditionStatus) OmegaMatcher {
		return ConsistOf(HaveField("Status.Conditions", ContainElement(And(HaveField("Type", BeEquivalentTo("KernelReady")), HaveField("Status", status)))))
	}
	nodes := func() []corev1.Node { return env.Nodes(nil) }
	Eventually(env.Pods).WithArguments(db).Should(waiting("ContainerCreating"))

	remove := env.Kubelet.AddSymptom(symptom.Rule{
		Pods: symptom.Crash, Labels: web.Labels, Conditions: map[corev1.NodeConditionType]corev1.ConditionStatus{"KernelReady": corev1.ConditionFalse},
	})
	Eventually(env.Pods).WithArguments(web).Should(waiting("CrashLoopBackOff"))
	Eventually(nodes).Should(kernelReady(corev1.ConditionFalse))

	remove()
	Eventually(env.Pods).WithArguments(web).Should(ConsistOf(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("Ready", true)))))
	Eventually(nodes).Should(kernelReady(corev1.ConditionTrue))
})
