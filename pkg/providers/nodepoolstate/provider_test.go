package nodepoolstate_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

func TestTheWorkloadsOfANamespaceAreCountedInOneRead(t *testing.T) {
	var lists int
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
		lists++
		return inner.List(ctx, list, opts...)
	}})
	for _, job := range []string{"one", "two", "three"} {
		for _, node := range []string{"a", "b"} {
			pod := c.AddHoldingPod(job+"-"+node, node, "Job")
			c.Edit(pod, func() { pod.OwnerReferences[0].UID = types.UID(job) })
		}
	}
	provider := nodepoolstate.NewProvider(c, c, nil, c.Clock)
	displaced, err := provider.WorkloadsOn(t.Context(), "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(displaced).To(And(HaveLen(3), HaveEach(HaveField("ReadyPods", int32(2)))))

	lists = 0
	g.Expect(provider.ObserveWorkloads(t.Context(), &v1alpha1.ForcedReplacement{Node: "a", Workloads: displaced})).
		To(And(HaveLen(3), HaveEach(And(HaveField("Ready", int32(1)), HaveField("Starting", int32(1))))))
	g.Expect(lists).To(Equal(1))
}

func TestALastingFailureDoesNotSlowAControllerDown(t *testing.T) {
	limiter := nodepoolstate.RetryWithin(5 * time.Second).RateLimiter
	for range 100 {
		limiter.When(reconcile.Request{})
	}
	NewWithT(t).Expect(limiter.When(reconcile.Request{})).To(Equal(5 * time.Second))
}
