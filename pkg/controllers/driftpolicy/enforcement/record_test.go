package enforcement_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

// recreate gives the policy a new UID, and this status.
func (s *scene) recreate(status v1alpha1.DriftPolicyStatus) {
	s.Expect(s.Delete(s.ctx, s.policy)).To(Succeed())
	s.policy = &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p", UID: s.policy.UID + "+"}, Spec: s.policy.Spec}
	s.Add(s.policy)
	s.policy.Status = status
	s.Expect(s.Status().Update(s.ctx, s.policy)).To(Succeed())
}

func (s *scene) poolAnnotations() map[string]string {
	return driftfixture.Fresh(s.Cluster, s.Pool).Annotations
}

func TestAPolicyThatLosesItsStatusInEveryPhaseForcesNoNodeSooner(t *testing.T) {
	for name, status := range map[string]v1alpha1.DriftPolicyStatus{
		"no status":             {},
		"an older backup of it": {NodePools: []v1alpha1.DriftPoolStatus{{Name: "pool", Reason: v1alpha1.DriftPoolUpToDate}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, interceptor.Funcs{})
			after := func(elapsed time.Duration) v1alpha1.DriftPoolStatus {
				s.recreate(status)
				return s.after(elapsed)
			}
			s.Expect(after(0).Forcing.Node).To(Equal("a"))
			s.taint()
			after(4 * time.Minute)
			s.Expect(s.pods()).To(ConsistOf("web-a", "web-b"), "in the grace period")
			after(time.Minute)
			s.Expect(s.pods()).To(ConsistOf("web-b"))
			s.Expect(s.deleted()).To(ConsistOf("a"))

			s.RemoveNode(s.node, s.claim)
			s.Expect(after(0).Reason).To(Equal(v1alpha1.DriftPoolForcing))
			s.Expect(after(time.Hour).Reason).To(Equal(v1alpha1.DriftPoolReplacementNotReady))
			s.Expect(after(0).Reason).To(Equal(v1alpha1.DriftPoolReplacementNotReady))
			s.Expect(s.deleted()).To(BeEmpty())

			s.AddHoldingPod("web-c", "c", "ReplicaSet")
			s.Expect(after(0).Forcing).To(BeNil())
			s.Expect(s.poolAnnotations()).To(BeEmpty())
			s.Expect(after(0).Forcing.Node).To(Equal("b"))
		})
	}
}

func TestAPolicyThatLosesItsStatusBeforeForcingGoesOnWaiting(t *testing.T) {
	for reason, edit := range map[v1alpha1.DriftPoolReason]func(*v1alpha1.DriftPolicySpec){
		v1alpha1.DriftPoolBlocked:      func(spec *v1alpha1.DriftPolicySpec) { spec.Force = nil },
		v1alpha1.DriftPoolForcePending: func(spec *v1alpha1.DriftPolicySpec) { spec.Force.After = "30d" },
		v1alpha1.DriftPoolMaintenanceClosed: func(spec *v1alpha1.DriftPolicySpec) {
			spec.Force = nil
			spec.Maintenance = &v1alpha1.Maintenance{Freezes: []v1alpha1.Freeze{{Start: "2020-01-01T00:00:00Z", End: "2040-01-01T00:00:00Z"}}}
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			s := newScene(t, interceptor.Funcs{})
			s.Edit(s.policy, func() { edit(&s.policy.Spec) })
			before := s.after(0)
			s.Expect(before.Reason).To(Equal(reason))
			s.Clock.Step(time.Hour)
			s.recreate(v1alpha1.DriftPolicyStatus{})
			s.Expect(s.after(0)).To(Equal(before))
			s.Expect(s.deleted()).To(BeEmpty())
		})
	}
}

func TestAPoolWithoutItsRecordGainsItOnce(t *testing.T) {
	for _, annotations := range [][]string{nil, {apis.ForcingAnnotationKey, "{}"}, {apis.ForcingAnnotationKey, "yes"}} {
		s := newScene(t, interceptor.Funcs{})
		s.after(0)
		s.Annotate(s.Pool, annotations...)
		s.Expect(s.after(0).Forcing.Node).To(Equal("a"))
		s.Expect(s.poolAnnotations()).To(HaveKeyWithValue(apis.ForcingAnnotationKey, ContainSubstring(`"nodeClaim":"a"`)))
		written := s.Pool.ResourceVersion
		s.after(time.Second)
		s.Expect(driftfixture.Fresh(s.Cluster, s.Pool).ResourceVersion).To(Equal(written))
	}
}

func TestNothingIsDeletedUntilThePoolHasItsRecord(t *testing.T) {
	s := newScene(t, interceptor.Funcs{Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
		return errors.New("denied by a webhook")
	}})
	s.Expect(s.reconcile("p")).To(MatchError(ContainSubstring("denied by a webhook")))
	s.Expect(s.deleted()).To(BeEmpty())
	s.Expect(s.Events).To(ContainElement(And(HavePrefix("DriftForceFailed"), ContainSubstring("denied by a webhook"))))
}

func TestAPolicyForcesNothingInAPoolThatWaitsForAnOlderOne(t *testing.T) {
	s := newScene(t, interceptor.Funcs{})
	s.Annotate(s.Pool, apis.GovernedByAnnotationKey, "DriftPolicy/freeze", apis.PolicyCreatedAtAnnotationKey, "DriftPolicy/2020-01-01T00:00:00Z")
	s.Expect(s.reconcile("p")).To(Succeed())
	s.Expect(driftfixture.Fresh(s.Cluster, s.policy).StatusConditions().Root().Message).To(HavePrefix("NodePool pool: DriftPolicy freeze is gone"))
	s.Expect(s.deleted()).To(BeEmpty())
}
