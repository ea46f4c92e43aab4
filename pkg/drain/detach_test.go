package drain_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
)

const owner = "TurndownSchedule/nights"

func attachment(volume, node string) *storagev1.VolumeAttachment {
	return &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: volume},
		Spec:       storagev1.VolumeAttachmentSpec{NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	}
}

func TestWhatAnEmptyNodeWaitsFor(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "logs"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "data"}}
	mounts := func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}}}
	}
	finished := func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }
	for name, test := range map[string]struct {
		labels   map[string]string
		delay    time.Duration
		objects  []client.Object
		attached string
	}{
		"load balancers":             {delay: time.Minute, attached: "load balancers have until 2026-12-25T00:01:00Z to deregister the node"},
		"a volume":                   {objects: []client.Object{attachment("data", "node")}, attached: "PersistentVolume data is still attached"},
		"a finished pod's volume":    {objects: []client.Object{attachment("data", "node"), claim, pod("job", mounts, finished)}, attached: "PersistentVolume data is still attached"},
		"not another node's volume":  {objects: []client.Object{attachment("data", "other")}},
		"not a DaemonSet's volume":   {objects: []client.Object{attachment("data", "node"), claim, pod("agent", mounts, ownedBy("apps/v1", "DaemonSet"))}},
		"not someone else's label":   {labels: map[string]string{corev1.LabelNodeExcludeBalancers: ""}, delay: time.Minute},
		"not what upstream waits on": {labels: map[string]string{karpv1.NodePoolLabelKey: "pool"}, delay: time.Minute, objects: []client.Object{attachment("data", "node")}},
	} {
		t.Run(name, func(t *testing.T) {
			g, empty := NewWithT(t), node()
			empty.Labels = test.labels
			kubeClient, drainer := newCluster(nil, append(test.objects, empty)...)
			drainer.DeregistrationDelay = test.delay
			want := drain.Progress{Drained: true, Attached: test.attached}
			g.Expect(drainer.Drain(t.Context(), empty, drain.Options{Owner: owner})).To(Equal(want))
			g.Expect(kubeClient.Get(t.Context(), client.ObjectKeyFromObject(empty), empty)).To(Succeed())
			g.Expect(drainer.Inspect(t.Context(), empty, now)).To(Equal(want))
		})
	}
}

func TestUncordonLeavesANodeAsItWasBeforeTheDrain(t *testing.T) {
	for name, edit := range map[string]func(*corev1.Node){
		"in service":            func(*corev1.Node) {},
		"someone else's cordon": func(node *corev1.Node) { node.Spec.Unschedulable = true },
		"someone else's label":  func(node *corev1.Node) { node.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: "ops"} },
	} {
		t.Run(name, func(t *testing.T) {
			g, before := NewWithT(t), node()
			edit(before)
			current := before.DeepCopy()
			kubeClient, drainer := newCluster(nil, current, pod("job", doNotDisrupt))
			read := func() *corev1.Node {
				g.Expect(kubeClient.Get(t.Context(), client.ObjectKeyFromObject(current), current)).To(Succeed())
				return current
			}
			g.Expect(drainer.Cordon(t.Context(), read(), owner)).To(Succeed())
			g.Expect(drainer.Drain(t.Context(), read(), drain.Options{Owner: owner})).To(HaveField("Drained", false))
			g.Expect(drainer.Uncordon(t.Context(), read(), "TurndownSchedule/other")).To(Succeed())
			g.Expect(read().Labels).To(HaveKey(corev1.LabelNodeExcludeBalancers))

			g.Expect(drainer.Uncordon(t.Context(), read(), owner)).To(Succeed())
			g.Expect(read()).To(And(HaveField("Spec", before.Spec), HaveField("Labels", HaveLen(len(before.Labels))), HaveField("Annotations", BeEmpty())))
		})
	}
}
