// Package releasewatch polls what EC2NodeClasses select, and announces newer releases. It changes no object.
package releasewatch

import (
	"context"
	"fmt"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/version"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/karpenter/pkg/events"
	coremetrics "sigs.k8s.io/karpenter/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/amifamily"
)

// retryInterval is for a watcher that is turned off: a policy still needs one answer for each selector.
const retryInterval = time.Minute

// Dependencies are what the controller is built from.
type Dependencies struct {
	Clock  clock.PassiveClock
	Client client.Reader
	// EventReader must not be cached.
	EventReader client.Reader
	Recorder    events.Recorder
	Policies    v1alpha1.Store[*v1alpha1.AMIPolicy]
	Versions    version.Provider
	Catalog     *amifamily.Catalog
	// Interval is the time between polls. With zero there are no polls and no notices.
	Interval time.Duration
}

// Controller handles every class in one reconcile, so that those that select the same thing share a lookup.
type Controller struct {
	Dependencies
	polled time.Time
	said   map[types.UID]notices
	gauges *coremetrics.Store
}

// NewController returns the watcher.
func NewController(dependencies Dependencies) *Controller {
	return &Controller{Dependencies: dependencies, gauges: coremetrics.NewStore()}
}

func (c *Controller) Name() string { return "nodeclass.releasewatch" }

func (c *Controller) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	ctx = injection.WithControllerName(ctx, c.Name())
	classes := &awsv1.EC2NodeClassList{}
	if err := c.Client.List(ctx, classes); err != nil {
		return reconcile.Result{}, fmt.Errorf("listing nodeclasses, %w", err)
	}
	// Notices need no policy. One that cannot be read wakes this controller when it can.
	policies, _ := c.Policies.List(ctx)
	kubernetesVersion := c.Versions.Get(ctx)

	queries, imageIDs := c.questions(classes.Items, policies, kubernetesVersion)
	period := c.Interval
	if period == 0 {
		period = retryInterval
	}
	if c.Clock.Since(c.polled) >= period && (c.Interval > 0 || c.Catalog.Snapshot().Incomplete()) {
		c.polled = c.Clock.Now()
		c.Catalog.Poll(ctx, queries, imageIDs)
	} else {
		c.Catalog.Fill(ctx, queries, imageIDs)
	}
	if c.Interval == 0 {
		return reconcile.Result{RequeueAfter: retryInterval}, nil
	}
	c.report(ctx, classes.Items, policies, kubernetesVersion)
	return reconcile.Result{RequeueAfter: max(c.Interval-c.Clock.Since(c.polled), time.Millisecond)}, nil
}

// questions returns what notices and policies need to know from AWS.
func (c *Controller) questions(classes []awsv1.EC2NodeClass, policies []*v1alpha1.AMIPolicy, kubernetesVersion string) (queries []amifamily.Query, imageIDs []string) {
	for i := range classes {
		class := &classes[i]
		policy, governed := release.Governor(policies, class)
		if !governed && c.Interval == 0 {
			continue
		}
		for _, entry := range class.Status.AMIs {
			imageIDs = append(imageIDs, entry.ID)
		}
		if latest, moves := amifamily.Latest(class, kubernetesVersion); moves && c.Interval > 0 {
			queries = append(queries, latest)
		}
		if governed {
			queries = append(queries, amifamily.Selected(class, kubernetesVersion))
			imageIDs = append(imageIDs, knownImageIDs(release.RolloutOf(policy, class))...)
		}
	}
	return queries, imageIDs
}

func knownImageIDs(rollout *v1alpha1.Rollout) (ids []string) {
	if rollout == nil {
		return nil
	}
	for _, known := range release.Known(rollout) {
		for _, image := range known.Images {
			ids = append(ids, image.ID)
		}
	}
	return ids
}

func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		Watches(&awsv1.EC2NodeClass{}, all).
		WatchesRawSource(c.Policies.Source(all, predicate.GenerationChangedPredicate{})).
		Complete(c)
}
