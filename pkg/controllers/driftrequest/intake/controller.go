// Package intake answers each drift request where it was written, and dates those on a NodePool or EC2NodeClass.
// It marks nothing as drifted: upstream does, through the requesteddrift decorator.
package intake

import (
	"context"
	"fmt"
	"strings"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
)

const (
	// conflictRetry gives the cache time to catch up.
	conflictRetry = 50 * time.Millisecond
	longestRetry  = 10 * time.Second
)

// Controller takes in the requests on one kind.
type Controller struct {
	kubeClient client.Client
	clock      clock.PassiveClock
	recorder   events.Recorder
	kind       string
	newObject  func() client.Object
	sightings  *sightings
	census     *census
}

// NewControllers returns a controller for each kind that can carry a request.
func NewControllers(kubeClient client.Client, clk clock.PassiveClock, recorder events.Recorder) []*Controller {
	newController := func(kind string, newObject func() client.Object) *Controller {
		return &Controller{
			kubeClient: kubeClient, clock: clk, recorder: recorder,
			kind: kind, newObject: newObject, sightings: newSightings(), census: newCensus(kind),
		}
	}
	return []*Controller{
		newController("Node", func() client.Object { return &corev1.Node{} }),
		newController("NodeClaim", func() client.Object { return &karpv1.NodeClaim{} }),
		newController("NodePool", func() client.Object { return &karpv1.NodePool{} }),
		newController("EC2NodeClass", func() client.Object { return &awsv1.EC2NodeClass{} }),
	}
}

func (c *Controller) Name() string {
	return strings.ToLower(c.kind) + ".driftrequest"
}

func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx = injection.WithControllerName(ctx, c.Name())
	object := c.newObject()
	if err := c.kubeClient.Get(ctx, request.NamespacedName, object); apierrors.IsNotFound(err) {
		c.census.record(request.Name, nil)
		c.sightings.forget(request.Name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("getting %s, %w", strings.ToLower(c.kind), err)
	}

	now := c.clock.Now()
	answers, err := c.review(ctx, object, now)
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	c.census.record(request.Name, answers)
	var result reconcile.Result
	for _, a := range answers {
		c.recorder.Publish(a.event(object))
		if a.state == stateScheduled {
			result.RequeueAfter = a.due.Sub(now)
		}
	}
	return result, nil
}

func (c *Controller) review(ctx context.Context, object client.Object, now time.Time) ([]answer, error) {
	switch object := object.(type) {
	case *corev1.Node:
		return c.reviewNode(ctx, object, now)
	case *karpv1.NodeClaim:
		return c.reviewOwn(ctx, object, object, now)
	default:
		return c.reviewGroup(ctx, object, now)
	}
}

func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		For(c.newObject(), builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool { return inputsOf(e.Object) != inputs{} },
			UpdateFunc: c.onUpdate,
		})).
		WithOptions(nodepoolstate.RetryWithin(longestRetry)).
		Complete(c)
}

// onUpdate sees every version of an object, where Reconcile sees only the latest.
// So it alone can tell that text was removed and added again in between, which is a new request.
func (c *Controller) onUpdate(e event.UpdateEvent) bool {
	before, after := inputsOf(e.ObjectOld), inputsOf(e.ObjectNew)
	was, _ := drift.ParseValue(before.request)
	switch is, _ := drift.ParseValue(after.request); {
	case after.seen != before.seen && after.seen != "" && !drift.AwaitsSighting(e.ObjectNew.GetAnnotations()):
		// With controller warm-up this runs in a standby too, which must keep the leader's date when it takes over.
		// A record of other text is not taken: a manifest exported to Git brings its old one back on every sync.
		c.sightings.set(e.ObjectNew, after.seen)
	case was.Text != is.Text:
		c.sightings.set(e.ObjectNew, "")
	}
	return before != after
}

// inputs are the annotations that an answer depends on.
type inputs struct {
	request, legacy, seen, templateRequest, templateLegacy string
}

func inputsOf(object client.Object) inputs {
	own := object.GetAnnotations()
	var template map[string]string
	if nodePool, ok := object.(*karpv1.NodePool); ok {
		template = nodePool.Spec.Template.Annotations
	}
	return inputs{
		request:         own[apis.DriftRequestedAnnotationKey],
		legacy:          own[apis.VoluntaryDisruptionAnnotationKey],
		seen:            own[apis.DriftRequestSeenAnnotationKey],
		templateRequest: template[apis.DriftRequestedAnnotationKey],
		templateLegacy:  template[apis.VoluntaryDisruptionAnnotationKey],
	}
}
