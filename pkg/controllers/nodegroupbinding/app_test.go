package nodegroupbinding_test

import (
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

const unreadyFor = 2 * time.Minute

// app makes the world's pods one workload, default/web, whose budget refuses every eviction while one of them is unready.
type app struct {
	*world
	// unready says whether the pod on an instance is.
	unready func(aws.Instance) bool
}

func (w *world) runApp() *app {
	a := &app{world: w, unready: func(aws.Instance) bool { return false }}
	w.runPods = a.update
	a.update()
	return a
}

func (a *app) update() {
	exhausted := false
	for _, instance := range a.cloud.Instances() {
		pod := podOn(instance.ID)
		if a.kube.Get(a.ctx, client.ObjectKeyFromObject(pod), pod) != nil {
			continue
		}
		ready, now := !a.unready(instance), metav1.NewTime(a.clock.Now())
		exhausted = exhausted || !ready
		if pod.OwnerReferences == nil {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}}
			pod.CreationTimestamp = now
			a.Expect(a.kube.Update(a.ctx, pod)).To(Succeed())
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}}}
		} else if kube.PodReady(pod) == ready {
			continue
		}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: lo.Ternary(ready, corev1.ConditionTrue, corev1.ConditionFalse), LastTransitionTime: now}}
		a.Expect(a.kube.Status().Update(a.ctx, pod)).To(Succeed())
	}
	if exhausted != a.refusing.Load() {
		a.guardPods(exhausted)
	}
}

// failOn publishes a release on which the pods turn unready, some time after their instance's launch.
func (a *app) failOn(after time.Duration) string {
	image := a.release(aws.ReleaseOptions{}).ImageID()
	a.unready = func(i aws.Instance) bool { return i.ImageID == image && a.clock.Since(i.LaunchTime) >= after }
	return image
}

// passTrial lets a group that has just rolled stay healthy for the default unreadyFor.
func (w *world) passTrial() {
	w.tick()
	w.pass(5 * time.Minute)
	w.tick()
}

func (w *world) launched(image string) int {
	return lo.CountBy(w.cloud.Instances(), func(i aws.Instance) bool { return i.ImageID == image })
}

func (w *world) awaitRejection() v1alpha1.RejectedAMI {
	w.runUntil("an image is rejected", func() bool { return len(w.binding().Status.RejectedAMIs) > 0 })
	return w.binding().Status.RejectedAMIs[0]
}

func (w *world) awaitReturn(group string) {
	w.runUntil(group+" is back on its first image", func() bool {
		s := w.status(group)
		return lo.Every([]string{w.first.ImageID()}, append(w.runs(group), s.CurrentAMI)) && s.Roll == nil && !s.LaunchHook && len(s.Drains) == 0
	})
}

func (w *world) setCondition(instanceID string, conditionType corev1.NodeConditionType) {
	node := &corev1.Node{}
	w.Expect(w.kube.Get(w.ctx, client.ObjectKey{Name: instanceID}, node)).To(Succeed())
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: conditionType, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.clock.Now())})
	w.Expect(w.kube.Status().Update(w.ctx, node)).To(Succeed())
}

func judged(mode v1alpha1.WorkloadHealthMode) func(*v1alpha1.NodeGroupBindingSpec) {
	return func(spec *v1alpha1.NodeGroupBindingSpec) {
		spec.Health = &v1alpha1.GroupHealth{Workloads: &v1alpha1.WorkloadHealth{Mode: mode, UnreadyFor: v1alpha1.Duration(unreadyFor.String())}}
	}
}

func enforced(spec *v1alpha1.NodeGroupBindingSpec) { judged(v1alpha1.WorkloadHealthEnforce)(spec) }
