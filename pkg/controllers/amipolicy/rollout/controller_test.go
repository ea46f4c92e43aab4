package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

type recorder struct{ reasons []string }

func (r *recorder) Publish(published ...events.Event) {
	r.reasons = append(r.reasons, lo.Map(published, func(e events.Event, _ int) string { return e.Reason })...)
}

func TestNothingHappensUntilThePlanIsSaved(t *testing.T) {
	for title, c := range map[string]struct {
		saveError    error
		claimChanged bool
		want         []string
	}{
		"saved":                     {nil, false, []string{"ReleaseRejected", "ReleaseRejected", "BrokenNodeDeleted"}},
		"not saved":                 {errors.New("etcd is down"), false, nil},
		"the claim has since moved": {nil, true, []string{"ReleaseRejected", "ReleaseRejected"}},
	} {
		t.Run(title, func(t *testing.T) {
			g, published := NewWithT(t), &recorder{}
			policy, claim := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "policy"}}, &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "broken"}}
			kube := fake.NewClientBuilder().WithObjects(policy, claim).WithInterceptorFuncs(interceptor.Funcs{
				SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
					return c.saveError
				},
			}).Build()
			if c.claimChanged {
				g.Expect(kube.Update(t.Context(), claim.DeepCopy())).To(Succeed())
			}
			controller := NewController(Dependencies{Clock: clock.RealClock{}, Client: kube, Recorder: published})
			err := controller.apply(t.Context(), policy, policyPlan{classes: []classPlan{{
				class: &awsv1.EC2NodeClass{}, Result: release.Result{Delete: []string{claim.Name}, Events: []release.Event{{Reason: "ReleaseRejected"}}},
			}}}, &world{claims: map[string]*karpv1.NodeClaim{claim.Name: claim}})

			g.Expect(err != nil).To(Equal(c.saveError != nil))
			g.Expect(published.reasons).To(Equal(c.want))
			deleted := kube.Get(t.Context(), client.ObjectKeyFromObject(claim), claim) != nil
			g.Expect(deleted).To(Equal(slices.Contains(c.want, "BrokenNodeDeleted")))
		})
	}
}

func TestConditionsLeadWithTheMostPressingClass(t *testing.T) {
	g, clk, policy := NewWithT(t), clocktesting.NewFakePassiveClock(time.Unix(1e9, 0)), &v1alpha1.AMIPolicy{}
	plan := policyPlan{classes: lo.Times(5, func(i int) classPlan {
		return classPlan{Result: release.Result{Rollout: v1alpha1.Rollout{Name: fmt.Sprint(i), Reason: v1alpha1.RolloutUpToDate, Message: "fine"}}}
	})}
	plan.classes[4].Rollout.Reason, plan.classes[4].Rollout.Message = v1alpha1.RolloutLookupFailed, "throttled"
	policy.Status = statusOf(policy, plan, clk)
	notReady := policy.StatusConditions().Root()
	g.Expect(notReady).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "LookupFailed")))

	clk.SetTime(clk.Now().Add(time.Hour))
	plan.classes[3].Rollout = v1alpha1.Rollout{Name: "3", Reason: v1alpha1.RolloutSoaking, Message: "soaks", Candidate: &v1alpha1.Candidate{}}
	policy.Status = statusOf(policy, plan, clk)
	g.Expect(policy.StatusConditions().Root()).To(Equal(notReady))
	g.Expect(policy.StatusConditions().Get(v1alpha1.AMIPolicyConditionProgressing)).To(And(HaveField("Status", metav1.ConditionTrue),
		HaveField("Message", "EC2NodeClass 4: throttled; EC2NodeClass 3: soaks; EC2NodeClass 0: fine; and 2 more")))
}
