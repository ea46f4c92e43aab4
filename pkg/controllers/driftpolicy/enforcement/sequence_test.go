package enforcement_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

func TestASequenceOutlastsItsStatus(t *testing.T) {
	s := newScene(t, interceptor.Funcs{})
	s.Edit(s.policy, func() { s.policy.Spec.Sequence = &v1alpha1.DriftSequence{Label: "zone", Pause: "10m"} })
	s.Edit(s.node, func() { s.node.Labels["zone"] = "a" })
	other := &corev1.Node{}
	other.Name = "b"
	s.Edit(other, func() { other.Labels["zone"] = "b" })
	s.after(0)
	s.Expect(s.deleted()).To(ConsistOf("a"))

	evicted := &corev1.Pod{}
	evicted.Namespace, evicted.Name = "apps", "web-a"
	s.Expect(s.Delete(s.ctx, evicted)).To(Succeed())
	s.RemoveNode(s.node, s.claim)
	afterLosingStatus := func(elapsed time.Duration) v1alpha1.SequenceReason {
		driftfixture.Fresh(s.Cluster, s.policy).Status = v1alpha1.DriftPolicyStatus{}
		s.Expect(s.Status().Update(s.ctx, s.policy)).To(Succeed())
		s.after(elapsed)
		return s.policy.Status.Sequence.Reason
	}
	s.Expect(afterLosingStatus(time.Minute)).To(Equal(v1alpha1.SequenceWaitingForPods))
	moved := s.AddHoldingPod("web-c", "c", "ReplicaSet")
	setReady := func(ready corev1.ConditionStatus) {
		moved.Status.Conditions[0].Status = ready
		s.Expect(s.Status().Update(s.ctx, moved)).To(Succeed())
	}
	setReady(corev1.ConditionFalse)
	// Force would report the same pod first.
	s.Edit(s.policy, func() { s.policy.Spec.Force = nil })
	s.Expect(afterLosingStatus(time.Hour)).To(Equal(v1alpha1.SequenceReplacementNotReady))
	s.Expect(s.policy.StatusConditions().Root()).To(And(HaveField("Reason", "ReplacementNotReady"), HaveField("Message", ContainSubstring("apps/web-c"))))
	setReady(corev1.ConditionTrue)
	s.Edit(s.policy, func() { s.policy.Spec.Force = &v1alpha1.DriftForce{After: "1h"} })
	s.Expect(afterLosingStatus(time.Minute)).To(Equal(v1alpha1.SequencePausing))
	s.Expect(afterLosingStatus(9 * time.Minute)).To(Equal(v1alpha1.SequencePausing))
	s.Expect(s.deleted()).To(BeEmpty())
	s.Expect(afterLosingStatus(2 * time.Minute)).To(Equal(v1alpha1.SequenceReplacing))
	s.Expect(s.deleted()).To(ConsistOf("b"))

	s.Edit(s.policy, func() { s.policy.Spec.Sequence = nil })
	s.after(0)
	s.Expect(s.policy.Status.Sequence).To(BeNil())
	s.Expect(driftfixture.Fresh(s.Cluster, s.Pool).Annotations).NotTo(HaveKey(apis.SequenceAnnotationKey))
}
