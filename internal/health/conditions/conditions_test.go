package conditions

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var created = time.Date(2026, 12, 10, 0, 0, 0, 0, time.UTC)

func node(conditions ...corev1.NodeCondition) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}, Status: corev1.NodeStatus{Conditions: conditions}}
}

func TestEachConditionIsBadInOneStatus(t *testing.T) {
	added := []v1alpha1.NodeConditionRule{{Type: "GPUMissing", Status: "True"}, {Type: "DiskPressure", Status: "True"}}
	for bad, types := range map[corev1.ConditionStatus][]corev1.NodeConditionType{
		"False": {"KernelReady", "ContainerRuntimeReady", "NetworkingReady", "StorageReady", "AcceleratedHardwareReady"},
		"True": {"KernelDeadlock", "ReadonlyFilesystem", "FrequentKubeletRestart", "FrequentContainerdRestart",
			"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable", "GPUMissing"},
		"never": {"Ready", "SomethingElse"},
	} {
		for _, conditionType := range types {
			for _, status := range []corev1.ConditionStatus{"True", "False", "Unknown"} {
				problems := Problems(node(corev1.NodeCondition{Type: conditionType, Status: status}), added)
				NewWithT(t).Expect(problems).To(HaveLen(lo.Ternary(status == bad, 1, 0)), "%s=%s", conditionType, status)
			}
		}
	}
}

func TestProblemsComeOldestFirst(t *testing.T) {
	g := NewWithT(t)
	problems := Problems(node(
		corev1.NodeCondition{Type: "KernelReady", Status: "False", Reason: "SoftLockup", LastTransitionTime: metav1.NewTime(created.Add(time.Hour))},
		corev1.NodeCondition{Type: "DiskPressure", Status: "True"},
	), nil)
	g.Expect(problems).To(HaveLen(2))
	g.Expect(problems[0].String()).To(Equal("DiskPressure is True"))
	g.Expect(problems[0].Since).To(Equal(created), "a condition without a time is as old as its node")
	g.Expect(problems[1].String()).To(Equal("KernelReady is False (SoftLockup)"))
	g.Expect(problems[1].Since).To(Equal(created.Add(time.Hour)))
}
