// Package nodegroupbinding keeps node groups on the AMI of an EC2NodeClass. It observes and acts; pkg/rollout decides.
//
// One reconcile serves every binding. They share one reading of AWS, and cannot race each other for a group.
package nodegroupbinding

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/podcache"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	nodegroupprovider "github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodegroup"
)

const (
	changingInterval = 5 * time.Second
	retryInterval    = 15 * time.Second
	// hookedInterval finds an instance that waits on our termination hook well before the hook gives up.
	hookedInterval = nodegroupprovider.HookTimeout / 3
	// conflictInterval lets the store catch up with an edit.
	conflictInterval = time.Second
	// passTimeout keeps one call that hangs from starving the heartbeats.
	passTimeout = 3 * time.Minute
)

// Dependencies is what a Controller is built from.
type Dependencies struct {
	KubeClient    client.Client
	Clock         clock.Clock
	Recorder      events.Recorder
	Provider      *nodegroupprovider.Provider
	InstanceTypes InstanceTypes
	Bindings      v1alpha1.Store[*v1alpha1.NodeGroupBinding]
	Policies      v1alpha1.Store[*v1alpha1.AMIPolicy]
	Schedules     v1alpha1.Store[*v1alpha1.TurndownSchedule]
	// Self is the controller's own pod.
	Self         types.NamespacedName
	PollInterval time.Duration
	// DeregistrationDelay is how long load balancers get to stop using a node.
	DeregistrationDelay time.Duration
}

// Controller reconciles all NodeGroupBindings. It forgets nothing of consequence when it restarts.
type Controller struct {
	Dependencies
	drainer  *drain.Drainer
	podCache podcache.Reader
	// written has each binding as we last wrote it, which the store may not have heard yet.
	written map[types.UID]*v1alpha1.NodeGroupBinding
	// lastRead is nil until the bindings have been read once.
	lastRead *[]*v1alpha1.NodeGroupBinding
	// heartbeats has the time of the last one for each instance that a hook holds.
	heartbeats map[heldInstance]time.Time
	// records are by the binding's name.
	records map[string]recentRecord
	gauges  gauges
}

// NewController returns a Controller that calls AWS only while there are bindings.
func NewController(dependencies Dependencies) *Controller {
	drainer := drain.NewDrainer(dependencies.KubeClient, dependencies.Clock)
	drainer.DeregistrationDelay = dependencies.DeregistrationDelay
	return &Controller{
		Dependencies: dependencies,
		drainer:      drainer,
		podCache:     podcache.Reader{Client: dependencies.KubeClient},
		heartbeats:   map[heldInstance]time.Time{},
		records:      map[string]recentRecord{},
	}
}

// Name is the controller's name in logs and metrics.
func (c *Controller) Name() string { return "nodegroupbinding" }

// Reconcile takes every binding one step. It reports failures in their statuses and keeps its own pace: the queue's
// backoff would grow past the time for which a hook waits.
func (c *Controller) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(injection.WithControllerName(ctx, c.Name()), passTimeout)
	defer cancel()
	bindings, err := c.listBindings(ctx)
	if err != nil {
		// The store logs why, and delivers every binding again once it can.
		return c.holdAll(ctx, c.lastKnown(ctx)), nil
	}
	c.lastRead = &bindings
	if len(bindings) == 0 {
		c.gauges.set(nil)
		return reconcile.Result{}, nil
	}
	// All resume before any is planned, since each reads the others' statuses.
	resumeErrs := lo.Map(bindings, func(binding *v1alpha1.NodeGroupBinding, _ int) error { return c.resume(ctx, binding) })
	pass, err := c.newPass(ctx, bindings)
	if err != nil {
		log.FromContext(ctx).Error(err, "failed observing the cluster")
		return c.holdAll(ctx, bindings), nil
	}
	next, reported := c.PollInterval, slices.Clone(bindings)
	for i, binding := range bindings {
		ctx := log.IntoContext(ctx, log.FromContext(ctx).WithValues("NodeGroupBinding", klog.KObj(binding)))
		err := resumeErrs[i]
		if err == nil {
			err = c.step(ctx, pass, binding)
		}
		switch {
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			next = min(next, conflictInterval)
		case err != nil:
			log.FromContext(ctx).Error(err, "failed reconciling nodegroupbinding")
			c.hold(ctx, binding, pass.groups)
			next, reported[i] = min(next, changingInterval), retrying(binding)
		default:
			next = min(next, c.interval(binding))
		}
	}
	c.gauges.set(reported)
	return reconcile.Result{RequeueAfter: next}, nil
}

// listBindings never returns a binding that is older than our last write, whose memory would be out of date.
func (c *Controller) listBindings(ctx context.Context) ([]*v1alpha1.NodeGroupBinding, error) {
	bindings, err := c.Bindings.List(ctx)
	if err != nil {
		return nil, err
	}
	ahead := map[types.UID]*v1alpha1.NodeGroupBinding{}
	for i, binding := range bindings {
		if written, ok := c.written[binding.UID]; ok {
			if order, err := resourceversion.CompareResourceVersion(binding.ResourceVersion, written.ResourceVersion); err == nil && order < 0 {
				bindings[i], ahead[binding.UID] = written.DeepCopy(), written
			}
		}
	}
	c.written = ahead
	return bindings, nil
}

// step stores what it is about to do, does it, and stores what came of it. It updates the binding in place.
func (c *Controller) step(ctx context.Context, pass *pass, binding *v1alpha1.NodeGroupBinding) error {
	if released(binding) {
		return c.finish(ctx, binding)
	}
	if binding.DeletionTimestamp == nil {
		if err := c.setFinalizer(ctx, binding, controllerutil.AddFinalizer); err != nil {
			return err
		}
	}
	if pass.unlisted[v1alpha1.NodeGroupKindAutoScaling] != nil {
		c.hold(ctx, binding, nil)
	}
	observed, err := pass.observe(ctx, binding)
	if err != nil {
		return fmt.Errorf("reading the objects that the binding names, %w", err)
	}
	plan := pass.decide(ctx, observed)
	if observed.RecordErr = c.saveRecord(ctx, binding, plan.Memory()); observed.RecordErr != nil {
		plan = pass.decide(ctx, observed)
	}
	before := binding.Status.DeepCopy()
	if len(plan.Actions) > 0 {
		if err := c.setStatus(ctx, binding, plan.Memory()); err != nil {
			return err
		}
	}
	for _, action := range plan.Actions {
		plan.Record(action, c.act(ctx, binding, action))
	}
	if err := c.setStatus(ctx, binding, plan.Status()); err != nil {
		return err
	}
	c.announce(binding, before, plan)
	count(binding, before, plan)
	return c.finish(ctx, binding)
}

// finish records the outcome of a step, and lets a released binding go. A record that cannot be saved does not keep the
// binding: the one from before the step is safe to resume from.
func (c *Controller) finish(ctx context.Context, binding *v1alpha1.NodeGroupBinding) error {
	if err := c.saveRecord(ctx, binding, binding.Status); err != nil {
		log.FromContext(ctx).Error(err, "failed saving the record of nodegroupbinding")
	}
	if released(binding) {
		return c.setFinalizer(ctx, binding, controllerutil.RemoveFinalizer)
	}
	return nil
}

// released reports whether a binding is being deleted, and has nothing left on any group.
func released(binding *v1alpha1.NodeGroupBinding) bool {
	return binding.DeletionTimestamp != nil && !slices.ContainsFunc(binding.Status.Groups, v1alpha1.NodeGroupStatus.Engaged)
}

// setStatus fails on a conflict, so that nothing is done for a spec that has since been edited.
func (c *Controller) setStatus(ctx context.Context, binding *v1alpha1.NodeGroupBinding, status v1alpha1.NodeGroupBindingStatus) error {
	if equality.Semantic.DeepEqual(binding.Status, status) {
		return nil
	}
	next := binding.DeepCopy()
	next.Status = status
	if err := c.KubeClient.Status().Update(ctx, next); err != nil {
		return fmt.Errorf("updating status, %w", err)
	}
	*binding, c.written[binding.UID] = *next, next.DeepCopy()
	return nil
}

func (c *Controller) setFinalizer(ctx context.Context, binding *v1alpha1.NodeGroupBinding, edit func(client.Object, string) bool) error {
	next := binding.DeepCopy()
	if !edit(next, apis.NodeGroupBindingFinalizer) {
		return nil
	}
	if err := c.KubeClient.Patch(ctx, next, client.MergeFromWithOptions(binding, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("patching finalizers, %w", err)
	}
	*binding, c.written[binding.UID] = *next, next.DeepCopy()
	return nil
}

// interval is how soon a binding needs another look.
func (c *Controller) interval(binding *v1alpha1.NodeGroupBinding) time.Duration {
	next := c.PollInterval
	if ready := binding.StatusConditions(status.WithObservedOnly()).Root(); ready != nil && ready.Reason == v1alpha1.ReasonRetrying {
		next = min(next, retryInterval)
	}
	for _, group := range binding.Status.Groups {
		if group.Reason.InProgress() || group.Roll != nil || group.LaunchHook || len(group.Drains) > 0 {
			next = min(next, changingInterval)
		}
		if group.TerminationHook != "" {
			next = min(next, hookedInterval)
		}
		if group.Until != nil && group.Until.After(c.Clock.Now()) {
			next = min(next, group.Until.Sub(c.Clock.Now()))
		}
	}
	return next
}
