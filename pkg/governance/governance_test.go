package governance_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

func TestOldest(t *testing.T) {
	g := NewWithT(t)
	created := func(name string, second int64) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(second, 0))}
	}
	winner, found := governance.Oldest([]*metav1.ObjectMeta{created("a", 2), created("c", 1), created("b", 1)})
	g.Expect(found).To(BeTrue())
	g.Expect(winner.Name).To(Equal("b"))

	_, found = governance.Oldest([]*metav1.ObjectMeta{})
	g.Expect(found).To(BeFalse())
}

func TestKindsShareTheMark(t *testing.T) {
	g := NewWithT(t)
	target := &metav1.ObjectMeta{}
	g.Expect(governance.SetGovernor(target, "DriftPolicy", "")).To(BeFalse())
	g.Expect(governance.SetGovernor(target, "DriftPolicy", "weekends")).To(BeTrue())
	g.Expect(governance.SetGovernor(target, "DriftPolicy", "weekends")).To(BeFalse())
	g.Expect(governance.SetGovernor(target, "AMIPolicy", "canary")).To(BeTrue())
	g.Expect(target.Annotations).To(Equal(map[string]string{apis.GovernedByAnnotationKey: "AMIPolicy/canary,DriftPolicy/weekends"}))

	g.Expect(governance.SetGovernor(target, "DriftPolicy", "")).To(BeTrue())
	name, marked := governance.Governor(target, "AMIPolicy")
	g.Expect(marked).To(BeTrue())
	g.Expect(name).To(Equal("canary"))
	_, marked = governance.Governor(target, "DriftPolicy")
	g.Expect(marked).To(BeFalse())

	g.Expect(governance.SetGovernor(target, "AMIPolicy", "")).To(BeTrue())
	g.Expect(target.Annotations).To(BeEmpty())
}
