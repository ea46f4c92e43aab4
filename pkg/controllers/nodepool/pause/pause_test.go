package pause_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodepool/pause"
)

// idleReadiness is upstream's controller for a pool whose class is missing: it writes nothing.
type idleReadiness struct{ calls int }

func (*idleReadiness) Name() string { return "nodepool.readiness" }

func (r *idleReadiness) Reconcile(context.Context, *karpv1.NodePool) (reconcile.Result, error) {
	r.calls++
	return reconcile.Result{}, nil
}

// pausedPool is asleep for 20 more seconds, and paused for 40.
func pausedPool() (*karpv1.NodePool, client.Client, *clocktesting.FakeClock) {
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "apps", Annotations: map[string]string{
		apis.AsleepUntilAnnotationKey: "2026-03-04T05:00:20Z", apis.PausedUntilAnnotationKey: "2026-03-04 06:00:40 +01:00",
	}}}
	return pool, fake.NewClientBuilder().WithObjects(pool).WithStatusSubresource(pool).Build(),
		clocktesting.NewFakeClock(time.Date(2026, time.March, 4, 5, 0, 0, 0, time.UTC))
}

func TestTheLaterPauseDecidesAndThenLeavesNoTrace(t *testing.T) {
	g := NewWithT(t)
	pool, kubeClient, clock := pausedPool()
	upstream := &idleReadiness{}
	controller := pause.NewController(upstream, kubeClient, nil, clock, events.NewRecorder(&record.FakeRecorder{}))
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pool)}
	reason := func() string {
		g.Expect(kubeClient.Get(t.Context(), request.NamespacedName, pool)).To(Succeed())
		return pool.StatusConditions().Get(karpv1.ConditionTypeNodeClassReady).Reason
	}

	g.Expect(controller.Reconcile(t.Context(), request)).To(Equal(reconcile.Result{RequeueAfter: 40 * time.Second}))
	g.Expect(reason()).To(Equal("Paused"))
	g.Expect(upstream.calls).To(BeZero())

	clock.Step(40 * time.Second)
	g.Expect(controller.Reconcile(t.Context(), request)).To(BeZero())
	g.Expect(reason()).NotTo(Equal("Paused"))
	g.Expect(upstream.calls).To(Equal(1))
}

func TestNoNodeClaimIsCreatedInAPausedPool(t *testing.T) {
	g := NewWithT(t)
	_, kubeClient, clock := pausedPool()
	create := func(pool string) error {
		claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{GenerateName: "claim-", Labels: map[string]string{karpv1.NodePoolLabelKey: pool}}}
		return pause.Decorate(kubeClient, clock).Create(t.Context(), claim)
	}
	g.Expect(create("apps")).To(MatchError("nodepool apps is paused until 2026-03-04T05:00:40Z"))
	g.Expect(create("other")).To(Succeed())
	clock.Step(40 * time.Second)
	g.Expect(create("apps")).To(Succeed())
}
