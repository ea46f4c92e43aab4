package operator

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

type managerWithClient struct {
	manager.Manager
	client client.Client
}

func (m managerWithClient) GetClient() client.Client { return m.client }

// reader reads once as it registers.
type reader struct{}

func (reader) Register(ctx context.Context, mgr manager.Manager) error {
	return mgr.GetClient().Get(ctx, client.ObjectKey{Name: "a"}, &corev1.Node{})
}

func TestADelayedControllerWaitsAndThenReads(t *testing.T) {
	g, start := NewWithT(t), time.Now()
	clock, node := clocktesting.NewFakeClock(start), &corev1.Node{}
	node.Name = "a"
	g.Expect(delayed{Controller: reader{}, clock: clock}.Register(t.Context(), managerWithClient{client: fake.NewFakeClient(node)})).To(Succeed())
	g.Expect(clock.Since(start)).To(Equal(time.Second))
}
