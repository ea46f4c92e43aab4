package pause

import (
	"context"
	"fmt"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

type guard struct {
	client.Client
	clock clock.PassiveClock
}

// Decorate returns a client for core's controllers that creates no NodeClaim in a paused pool. The condition alone
// misses a scheduling pass that is already under way, and the replacement of a static pool's node, which ignores it.
func Decorate(inner client.Client, clk clock.PassiveClock) client.Client {
	return &guard{Client: inner, clock: clk}
}

func (g *guard) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	name := object.GetLabels()[karpv1.NodePoolLabelKey]
	if _, isClaim := object.(*karpv1.NodeClaim); isClaim && name != "" {
		nodePool := &karpv1.NodePool{}
		if err := g.Get(ctx, client.ObjectKey{Name: name}, nodePool); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("checking whether nodepool %s is paused, %w", name, err)
		}
		if until, paused := apis.PausedUntil(nodePool, g.clock.Now()); paused {
			return fmt.Errorf("nodepool %s is paused until %s", name, until.Format(time.RFC3339))
		}
	}
	return g.Client.Create(ctx, object, opts...)
}
