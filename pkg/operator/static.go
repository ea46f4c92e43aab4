package operator

import (
	"context"
	"time"

	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	deprovisioning "sigs.k8s.io/karpenter/pkg/controllers/static/deprovisioning"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/extend"
)

// staticCountDelay is ample for the reply to one request to the API server.
const staticCountDelay = time.Second

// newStaticCountDelay has upstream wait a moment before it counts a static pool's nodes. It creates a replacement, and only
// then marks the old node as leaving. A count in between finds one too many, and deletes the replacement or a healthy node.
func newStaticCountDelay(ctx context.Context, a *assembly) (feature, error) {
	if !coreoptions.FromContext(ctx).FeatureGates.StaticCapacity {
		return feature{}, nil
	}
	return feature{editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
		return extend.Replace(controllers, func(upstream *deprovisioning.Controller) controller.Controller {
			return delayed{Controller: upstream, clock: a.Clock}
		})
	}}, nil
}

// delayed relies on each reconcile beginning with a Get through the manager's client.
type delayed struct {
	controller.Controller
	clock clock.Clock
}

func (d delayed) Register(ctx context.Context, mgr manager.Manager) error {
	return d.Controller.Register(ctx, delayingManager{Manager: mgr, clock: d.clock})
}

type delayingManager struct {
	manager.Manager
	clock clock.Clock
}

func (m delayingManager) GetClient() client.Client {
	return delayingClient{Client: m.Manager.GetClient(), clock: m.clock}
}

type delayingClient struct {
	client.Client
	clock clock.Clock
}

func (c delayingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	c.clock.Sleep(staticCountDelay)
	return c.Client.Get(ctx, key, object, options...)
}
