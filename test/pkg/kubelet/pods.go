package kubelet

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

const nodeNameIndex = "spec.nodeName"

var sleepCommand = regexp.MustCompile(`\bsleep (\d{1,9})$`)

// RunningPods returns the selected pods whose containers would be running now.
func (k *Kubelet) RunningPods(namespace string, selector labels.Selector) []*corev1.Pod {
	pods, _ := corelisters.NewPodLister(k.pods).Pods(namespace).List(selector) // Listing a cache cannot fail.
	return lo.Filter(pods, func(pod *corev1.Pod, _ int) bool {
		m, known := k.machine(pod.Spec.NodeName)
		return known && !m.gone && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning &&
			slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	})
}

func (k *Kubelet) watchPods(informer cache.SharedIndexInformer) error {
	enqueue := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
			k.podQueue.Add(cache.MetaObjectToName(pod))
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }})
	return errors.Join(err, informer.AddIndexers(cache.Indexers{nodeNameIndex: func(object any) ([]string, error) {
		if pod, ok := object.(*corev1.Pod); ok {
			return []string{pod.Spec.NodeName}, nil
		}
		return nil, nil
	}}))
}

func (k *Kubelet) podsOn(nodeName string) []*corev1.Pod {
	objects, _ := k.pods.ByIndex(nodeNameIndex, nodeName) // It fails only for an unknown index.
	pods, _ := lo.FromAnySlice[*corev1.Pod](objects)
	return pods
}

func (k *Kubelet) runPods(ctx context.Context) {
	for {
		name, shutDown := k.podQueue.Get()
		if shutDown {
			return
		}
		// A conflict means that a newer pod is on its way to the cache.
		if err := k.syncPod(ctx, name); err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || ctx.Err() != nil {
			k.podQueue.Forget(name)
		} else {
			k.options.Log.Error("will retry", "pod", name, "error", err)
			k.podQueue.AddRateLimited(name)
		}
		k.podQueue.Done(name)
	}
}

func (k *Kubelet) syncPod(ctx context.Context, name cache.ObjectName) error {
	pod, err := corelisters.NewPodLister(k.pods).Pods(name.Namespace).Get(name.Name)
	if err != nil {
		return err
	}
	pods := k.options.Client.CoreV1().Pods(pod.Namespace)
	m, known := k.machine(pod.Spec.NodeName)
	switch {
	case !known:
		return nil
	case !m.gone && stoppingFor(pod) > 0:
		k.podQueue.AddAfter(name, stoppingFor(pod))
		return nil
	case m.gone || pod.DeletionTimestamp != nil:
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return nil
	}
	return k.runPod(ctx, pod, m)
}

// failsReadiness holds for a probe of the pause image, which has no server and no command to answer it.
func failsReadiness(container corev1.Container) bool {
	image, _, _ := strings.Cut(path.Base(container.Image), ":")
	return container.ReadinessProbe != nil && image == "pause"
}

// stoppingFor is how much longer a deleted pod takes to stop, within its grace period. Only a preStop sleep takes any time.
func stoppingFor(pod *corev1.Pod) time.Duration {
	if pod.DeletionTimestamp == nil {
		return 0
	}
	sleep := lo.Max(lo.Map(pod.Spec.Containers, func(container corev1.Container, _ int) int64 {
		hook := lo.FromPtr(lo.FromPtr(container.Lifecycle).PreStop)
		if match := sleepCommand.FindStringSubmatch(strings.Join(lo.FromPtr(hook.Exec).Command, " ")); match != nil {
			return lo.Must(strconv.ParseInt(match[1], 10, 64))
		}
		return lo.FromPtr(hook.Sleep).Seconds
	}))
	spare := max(0, lo.FromPtr(pod.DeletionGracePeriodSeconds)-sleep)
	return time.Until(pod.DeletionTimestamp.Add(-time.Duration(spare) * time.Second))
}

func running(pod *corev1.Pod, ready bool) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = lo.CoalesceOrEmpty(pod.Status.StartTime, &now)
	for conditionType, holds := range map[corev1.PodConditionType]bool{corev1.PodInitialized: true, corev1.ContainersReady: ready, corev1.PodReady: ready} {
		others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
		pod.Status.Conditions = append(others, corev1.PodCondition{Type: conditionType, Status: conditionStatus(holds), LastTransitionTime: now})
	}
	pod.Status.ContainerStatuses = lo.Map(pod.Spec.Containers, func(container corev1.Container, _ int) corev1.ContainerStatus {
		return corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}},
		}
	})
	return pod
}
