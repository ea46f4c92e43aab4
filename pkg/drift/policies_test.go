package drift_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

var deletedAt = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func createdAt(name string, created time.Time) *v1alpha1.DriftPolicy {
	return &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(created)}}
}

func policiesOf(objects ...*v1alpha1.DriftPolicy) drift.Policies { return drift.NewPolicies(objects) }

func poolMarkedBy(objects ...*v1alpha1.DriftPolicy) *metav1.ObjectMeta {
	pool := &metav1.ObjectMeta{}
	policiesOf(objects...).Mark(pool, deletedAt.Add(-time.Minute))
	return pool
}

func TestAPoolWaitsTenMinutesForItsPolicy(t *testing.T) {
	g, end := NewWithT(t), deletedAt.Add(10*time.Minute)
	pool, none := poolMarkedBy(createdAt("freeze", deletedAt.Add(-time.Hour))), policiesOf()
	pool.Annotations[apis.ForcingAnnotationKey] = "{}"
	g.Expect(none.Missing(pool, deletedAt)).To(Equal(&drift.MissingPolicy{Name: "freeze", HandBackAt: end}))
	g.Expect(none.Mark(pool, deletedAt)).To(BeTrue())
	g.Expect(none.Mark(pool, end.Add(-time.Second))).To(BeFalse())
	g.Expect(pool.Annotations).To(HaveKey(apis.ForcingAnnotationKey))

	g.Expect(none.Missing(pool, end)).To(BeNil())
	g.Expect(none.Mark(pool, end)).To(BeTrue())
	g.Expect(pool.Annotations).To(BeEmpty())
}

func TestWhatEndsTheWaitForAPolicy(t *testing.T) {
	narrowed := createdAt("freeze", deletedAt)
	narrowed.Spec.NodePoolSelector.MatchLabels = map[string]string{"team": "other"}
	for name, tc := range map[string]struct {
		policy *v1alpha1.DriftPolicy
		marks  map[string]string
	}{
		"it is recreated":                {createdAt("freeze", deletedAt), map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/freeze"}},
		"it comes back under a new name": {createdAt("renamed", deletedAt), map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/renamed"}},
		"it comes back for another pool": {narrowed, map[string]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			g, pool := NewWithT(t), poolMarkedBy(createdAt("freeze", deletedAt.Add(-time.Hour)))
			policiesOf().Mark(pool, deletedAt)
			g.Expect(policiesOf(tc.policy).Missing(pool, deletedAt)).To(BeNil())
			g.Expect(policiesOf(tc.policy).Mark(pool, deletedAt)).To(BeTrue())
			g.Expect(pool.Annotations).To(Equal(tc.marks))
		})
	}
}

func TestARecreatedPolicyDoesNotLoseItsPoolToAYoungerOne(t *testing.T) {
	g := NewWithT(t)
	catchAll := createdAt("all", deletedAt.Add(-time.Hour))
	pool := poolMarkedBy(createdAt("freeze", deletedAt.Add(-2*time.Hour)), catchAll)
	policiesOf(catchAll).Mark(pool, deletedAt)
	g.Expect(policiesOf(catchAll).Missing(pool, deletedAt)).To(HaveField("Name", "freeze"))

	both := policiesOf(catchAll, createdAt("freeze", deletedAt))
	both.Mark(pool, deletedAt)
	g.Expect(both.Missing(pool, deletedAt)).To(BeNil())
	g.Expect(both.Governing(pool).Name).To(Equal("freeze"))
	g.Expect(both.Mark(pool, deletedAt.Add(time.Hour))).To(BeFalse())
	g.Expect(append(both, policiesOf(createdAt("oldest", deletedAt.Add(-3*time.Hour)))...).Governing(pool).Name).To(Equal("oldest"))

	policiesOf(catchAll).Mark(pool, deletedAt)
	policiesOf(catchAll).Mark(pool, deletedAt.Add(10*time.Minute))
	g.Expect(pool.Annotations).To(Equal(map[string]string{apis.GovernedByAnnotationKey: "DriftPolicy/all"}), "it is gone for good")
}
