package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	"sigs.k8s.io/karpenter/pkg/utils/pdb"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
)

// podReader reads the cache's own pods, at most once in a reconcile, and only if a plan asks for them.
type podReader struct {
	workloads func() workloads.Observation
	occupancy func(health.Node) staging.Occupancy
	// used says that pods were asked for, and err that the plan was made without them.
	used bool
	err  error
}

func (c *Controller) newPodReader(ctx context.Context, w *world) *podReader {
	r := &podReader{}
	r.workloads = sync.OnceValue(func() workloads.Observation {
		seen, err := c.podCache.Observe(ctx)
		r.used, r.err = true, errors.Join(r.err, err)
		return seen
	})
	limits := sync.OnceValues(func() (pdb.Limits, error) { return pdb.NewLimits(ctx, c.Client) })
	r.occupancy = func(node health.Node) staging.Occupancy {
		pods := &corev1.PodList{}
		budgets, err := limits()
		if node.Object != nil {
			err = errors.Join(err, c.Client.List(ctx, pods, client.MatchingFields{"spec.nodeName": node.Object.Name}, client.UnsafeDisableDeepCopy))
		}
		r.err = errors.Join(r.err, err)
		return occupancyOf(node, pods.Items, budgets, w)
	}
	return r
}

func occupancyOf(node health.Node, pods []corev1.Pod, budgets pdb.Limits, w *world) staging.Occupancy {
	occupancy := staging.Occupancy{Blocked: node.Object == nil || node.Object.Annotations[karpv1.DoNotDisruptAnnotationKey] == "true"}
	clk := clock.RealClock{}
	if pool := w.nodePools[node.NodePool]; pool != nil {
		allowed, err := pool.GetAllowedDisruptionsByReason(clk, 1, karpv1.DisruptionReasonDrifted)
		occupancy.Blocked = occupancy.Blocked || err != nil || allowed == 0
	}
	for _, pod := range lo.ToSlicePtr(pods) {
		protection := kube.ProtectionOf(pod, budgets, clk)
		occupancy.Blocked = occupancy.Blocked || protection.DoNotDisrupt || len(protection.Budgets) > 0
		occupancy.Add(pod)
	}
	return occupancy
}

// removeFailingPods waits for upstream to taint the node, or they would come back to it.
func (c *Controller) removeFailingPods(ctx context.Context, node *corev1.Node) error {
	if node == nil || !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&karpv1.DisruptedNoScheduleTaint) }) {
		return nil
	}
	pods, err := nodeutils.GetPods(ctx, c.Client, node.Name)
	if err != nil {
		return fmt.Errorf("listing pods on node %s, %w", node.Name, err)
	}
	return drain.NewDrainer(c.Client, clock.RealClock{}).RemoveFailing(ctx, pods)
}

// podChanged passes over the many updates to a pod that say nothing of its health.
func podChanged(e event.UpdateEvent) bool {
	before, wasPod := e.ObjectOld.(*corev1.Pod)
	after, isPod := e.ObjectNew.(*corev1.Pod)
	return wasPod && isPod && (before.Status.Phase != after.Status.Phase || kube.PodReady(before) != kube.PodReady(after) || !kube.PodReady(after) ||
		restarts(before) != restarts(after) || workloads.OptedOut(before) != workloads.OptedOut(after))
}

func restarts(pod *corev1.Pod) int32 {
	return lo.SumBy(pod.Status.ContainerStatuses, func(container corev1.ContainerStatus) int32 { return container.RestartCount })
}
