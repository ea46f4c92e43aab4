package governance_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

const kind = "DriftPolicy"

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func governed() *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Annotations: map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/weekends"}}
}

// keptUntil is zero for a target that is not kept.
func keptUntil(target metav1.Object, now time.Time) time.Time {
	if until, kept := governance.KeptUntil(target, kind, now); kept {
		return until
	}
	return time.Time{}
}

func TestATargetIsKeptForTenMinutesAfterItsPolicyGoes(t *testing.T) {
	g := NewWithT(t)
	target, end := governed(), noon.Add(10*time.Minute)
	g.Expect(keptUntil(target, noon)).To(Equal(end), "before anything is saved")
	g.Expect(governance.MarkMissing(target, kind, noon)).To(BeTrue())
	g.Expect(target.Annotations).To(HaveKeyWithValue(apis.PolicyMissingSinceAnnotationKey, "DriftPolicy/2026-03-02T12:00:00Z"))

	g.Expect(governance.MarkMissing(target, kind, end.Add(-time.Second))).To(BeFalse())
	g.Expect(keptUntil(target, end.Add(-time.Second))).To(Equal(end))
	g.Expect(keptUntil(target, end)).To(BeZero())
	g.Expect(governance.MarkMissing(target, kind, end)).To(BeTrue())
	g.Expect(target.Annotations).To(BeEmpty())
}

func TestAPolicyThatComesBackEndsTheCountdown(t *testing.T) {
	g := NewWithT(t)
	target := governed()
	governance.MarkMissing(target, kind, noon)
	g.Expect(governance.SetGovernor(target, kind, "weekends")).To(BeTrue())
	g.Expect(target).To(Equal(governed()))
}

func TestRemovingTheMarkHandsBackAtOnce(t *testing.T) {
	g := NewWithT(t)
	target := governed()
	governance.MarkMissing(target, kind, noon)
	delete(target.Annotations, apis.GovernedByAnnotationKey)
	g.Expect(keptUntil(target, noon)).To(BeZero())
	g.Expect(governance.MarkMissing(target, kind, noon)).To(BeTrue())
	g.Expect(target.Annotations).To(BeEmpty())
	g.Expect(governance.MarkMissing(target, kind, noon)).To(BeFalse())
}

func TestATimeThatCannotBeTrueStartsTheCountdownAgain(t *testing.T) {
	for _, since := range []string{"DriftPolicy/soon", "DriftPolicy/2999-01-01T00:00:00Z", "AMIPolicy/2020-01-01T00:00:00Z"} {
		g := NewWithT(t)
		target := governed()
		target.Annotations[apis.PolicyMissingSinceAnnotationKey] = since
		g.Expect(governance.MarkMissing(target, kind, noon)).To(BeTrue(), since)
		g.Expect(keptUntil(target, noon.Add(time.Minute))).To(Equal(noon.Add(10*time.Minute)), since)
	}
}
