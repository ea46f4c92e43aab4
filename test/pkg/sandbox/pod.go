package sandbox

import (
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

// RunInPod installs upstream's Deployment and PodDisruptionBudget. From then on the process stands for one of the
// Deployment's pods: it is killed when that pod or its node goes, and started when a pod runs again.
// It returns when the controller is leading, so a node outside any NodePool must exist or be on its way.
func (c *Controller) RunInPod(ctx context.Context, replicas int) error {
	c.close()
	for _, object := range c.sandbox.workload {
		fresh, _ := object.DeepCopyObject().(client.Object)
		if err := cluster.Apply(ctx, c.sandbox.Client, fresh); err != nil {
			return err
		}
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: objects.Namespace, Name: upstreamRelease}}
	if err := cluster.Patch(ctx, c.sandbox.Client, deployment, func() { deployment.Spec.Replicas = new(int32(replicas)) }); err != nil {
		return fmt.Errorf("scaling the controller's deployment, %w", err)
	}

	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	selector := labels.SelectorFromSet(deployment.Spec.Selector.MatchLabels)
	var follower sync.WaitGroup
	c.mu.Lock()
	c.stopFollowing = func() { cancel(); follower.Wait() }
	c.mu.Unlock()
	follower.Go(func() {
		wait.UntilWithContext(following, func(ctx context.Context) {
			c.follow(ctx, c.sandbox.Kubelet.RunningPods(objects.Namespace, selector))
		}, pollInterval)
	})
	return c.Start(ctx)
}

// RunOutsideCluster undoes RunInPod, if need be, and returns when the controller is leading.
func (c *Controller) RunOutsideCluster(ctx context.Context) error {
	if c.unfollow() {
		c.Kill()
		for _, object := range c.sandbox.workload {
			if err := c.sandbox.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting the controller's workload, %w", err)
			}
		}
	}
	return c.Start(ctx)
}

// Pod is the pod that the running process stands for, or nil.
func (c *Controller) Pod() *corev1.Pod {
	if r := c.running(); r != nil {
		return r.pod.DeepCopy()
	}
	return nil
}

func (c *Controller) follow(ctx context.Context, pods []*corev1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.current; r != nil {
		// A crash stays on record for the test to find.
		if r.Crash() != nil || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == r.pod.UID }) {
			return
		}
		r.Kill()
		c.current = nil
	}
	if c.wanted && len(pods) > 0 {
		c.current, _ = c.launch(ctx, pods[0]) // The next pass tries again.
	}
}

func (c *Controller) unfollow() (wasFollowing bool) {
	c.mu.Lock()
	stop := c.stopFollowing
	c.stopFollowing = nil
	c.mu.Unlock()
	if stop != nil {
		stop()
	}
	return stop != nil
}
