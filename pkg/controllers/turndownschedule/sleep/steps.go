package sleep

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

const workers = 16

// take carries on past a step that fails, and returns the first error. Only a hand-over depends on the steps before it.
func (c *Controller) take(ctx context.Context, schedule *v1alpha1.TurndownSchedule, steps []turndown.Step) error {
	ordered, independent := lo.FilterReject(steps, func(step turndown.Step, _ int) bool { return step.Ordered() })
	errs := make([]error, len(independent))
	workqueue.ParallelizeUntil(ctx, workers, len(independent), func(i int) { errs[i] = c.takeOne(ctx, schedule, independent[i]) })
	firstErr := cmp.Or(errs...)
	for _, step := range ordered {
		if step.Verb == turndown.HandOver && firstErr != nil {
			break
		}
		firstErr = cmp.Or(firstErr, c.takeOne(ctx, schedule, step))
	}
	return firstErr
}

func (c *Controller) takeOne(ctx context.Context, schedule *v1alpha1.TurndownSchedule, step turndown.Step) error {
	if step.InAWS() {
		log.FromContext(ctx).WithValues("step", step.String()).Info("changing node group")
		return c.takeInAWS(ctx, step)
	}
	// An object that has changed or gone is seen as it is by the next pass.
	if err := c.takeInKubernetes(ctx, schedule, step); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// takeInKubernetes copies each object that it changes, because the observation shares them with the cache.
func (c *Controller) takeInKubernetes(ctx context.Context, schedule *v1alpha1.TurndownSchedule, step turndown.Step) error {
	switch step.Verb {
	case turndown.Pause, turndown.Resume:
		return c.annotate(ctx, step)
	case turndown.Cordon:
		return c.drainer.Cordon(ctx, step.Node.DeepCopy(), turndown.Owner(schedule))
	case turndown.Uncordon:
		return c.drainer.Uncordon(ctx, step.Node.DeepCopy(), turndown.Owner(schedule))
	case turndown.Drain, turndown.ForceDrain, turndown.Vacate:
		force := step.Verb != turndown.Drain
		since := lo.FromPtr(schedule.Status.DrainStartedAt).Time
		_, err := c.drainer.Drain(ctx, step.Node, drain.Options{IgnoreDoNotDisrupt: force, IgnorePodDisruptionBudgets: force, Since: since, Owner: turndown.Owner(schedule)})
		return err
	case turndown.Delete:
		return wrap("deleting nodeclaim "+step.NodeClaim.Name, c.deps.KubeClient.Delete(ctx, step.NodeClaim.DeepCopy()))
	case turndown.Expedite:
		return wrap("setting the deadline of nodeclaim "+step.NodeClaim.Name,
			nodeclaimutils.TightenTerminationTimestampAnnotation(ctx, c.deps.KubeClient, step.NodeClaim.DeepCopy(), step.Time))
	default:
		return fmt.Errorf("unknown step %s", step)
	}
}

func (c *Controller) annotate(ctx context.Context, step turndown.Step) error {
	pool := step.NodePool.DeepCopy()
	if step.Verb == turndown.Pause {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, apis.AsleepUntilAnnotationKey, step.Time.UTC().Format(time.RFC3339))
	} else {
		delete(pool.Annotations, apis.AsleepUntilAnnotationKey)
	}
	// The lock matters when ours is the last annotation: the patch then removes the whole map.
	patch := client.MergeFromWithOptions(step.NodePool, client.MergeFromWithOptimisticLock{})
	return wrap("annotating nodepool "+pool.Name, c.deps.KubeClient.Patch(ctx, pool, patch))
}

func (c *Controller) takeInAWS(ctx context.Context, step turndown.Step) error {
	switch step.Verb {
	case turndown.PutWakeAction:
		return c.deps.Groups.PutScheduledAction(ctx, step.Group, step.Action)
	case turndown.DeleteWakeAction:
		return c.deps.Groups.DeleteScheduledAction(ctx, step.Group, apis.WakeActionName)
	case turndown.PutWarmPool:
		return c.deps.Groups.PutWarmPool(ctx, step.Group, step.WarmPool)
	case turndown.Remove:
		return c.remove(ctx, step.Instance)
	case turndown.Shrink, turndown.HandOver, turndown.Restore:
		return c.deps.Groups.Resize(ctx, step.Group, step.Size)
	default:
		return fmt.Errorf("unknown step %s", step)
	}
}

// remove does not repeat itself when AWS's reads lag. AWS does not say whether a second call would lower the desired
// capacity again, which would leave it to choose the next instance.
func (c *Controller) remove(ctx context.Context, instance string) error {
	if _, lately := c.removed.Get(instance); lately {
		return nil
	}
	err := c.deps.Groups.RemoveInstance(ctx, instance)
	if err == nil {
		c.removed.Set(instance, true, time.Minute)
	}
	return err
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, %w", doing, err)
}
