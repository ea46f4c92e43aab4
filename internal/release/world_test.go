package release

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	day      = 24 * time.Hour
	amd, arm = "amd64", "arm64"
)

var epoch = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC) // A Tuesday.

// image is one variant of the nth release.
func image(n int, arch string) v1alpha1.Image {
	return v1alpha1.Image{
		ID: id(n, arch), Name: fmt.Sprintf("node-%s-%s", arch, name(n)), Requirements: fmt.Sprintf("%s in (%s)", corev1.LabelArchStable, arch),
		Created: new(metav1.NewTime(epoch.Add(time.Duration(n-1000) * time.Hour))),
	}
}

func id(n int, arch string) string  { return fmt.Sprintf("ami-%d%s", n, arch) }
func name(n int) string             { return fmt.Sprintf("v2026%04d", n) }
func images(n int) []v1alpha1.Image { return []v1alpha1.Image{image(n, amd), image(n, arm)} }
func patterns(n int) []v1alpha1.ImagePattern {
	return []v1alpha1.ImagePattern{v1alpha1.ImagePattern(name(n))}
}

func imagesFor(rollout *v1alpha1.Rollout, pool string) []v1alpha1.Image {
	return releaseFor(rollout, pool).Images
}

func stageOf(pool string, soak v1alpha1.Duration) v1alpha1.Stage {
	return v1alpha1.Stage{Name: pool, NodePoolSelector: metav1.LabelSelector{MatchLabels: map[string]string{"ring": pool}}, Soak: soak}
}

func canary() v1alpha1.AMIPolicySpec {
	return v1alpha1.AMIPolicySpec{Stages: []v1alpha1.Stage{stageOf("canary", "1h")}}
}

// world is a class on release 1, with the pools canary, early and main. Each of its steps plans.
type world struct {
	*WithT
	v1alpha1.Rollout
	spec v1alpha1.AMIPolicySpec
	seen Observation
	now  time.Time

	last     Result
	events   []string
	launched int
}

func newWorld(t *testing.T, spec v1alpha1.AMIPolicySpec) *world {
	selection := v1alpha1.ImageSelection{Terms: "latest", KubernetesVersion: "1.34", Family: "AL2023"}
	w := &world{WithT: NewWithT(t), spec: spec, now: epoch}
	w.Rollout = v1alpha1.Rollout{Name: "default", Selection: selection, Stable: new(newRelease(images(1), epoch.Add(-day)))}
	w.seen = Observation{Selection: selection, Facts: map[string]ami.Facts{}}
	for _, pool := range []string{"canary", "early", "main"} {
		w.seen.NodePools = append(w.seen.NodePools, staging.NodePool{Name: pool, Labels: map[string]string{"ring": pool}})
	}
	w.publish(1)
	return w
}

// plan runs until the state settles, as the controller does: each save wakes it again.
func (w *world) plan() {
	for range 2 {
		w.last = Plan(w.Rollout, NewRules(w.spec), w.seen, w.now)
		w.Rollout = w.last.Rollout
		w.record()
		w.events = append(w.events, lo.Map(w.last.Events, func(e Event, _ int) string { return e.Reason })...)
	}
}

func (w *world) point(images ...v1alpha1.Image) {
	w.seen.Lookup = &ami.Lookup{Time: w.now, Images: images}
	w.plan()
}

func (w *world) publish(n int) { w.point(images(n)...) }

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.plan()
}

func (w *world) add(pool, arch, imageID string, state health.NodeState) string {
	w.launched++
	node := health.Node{
		Name: fmt.Sprintf("%s-%d", pool, w.launched), NodePool: pool, ImageID: imageID, Labels: map[string]string{corev1.LabelArchStable: arch},
		SpecDigest: w.seen.SpecDigest, State: state, Created: w.now, Launched: w.now, Since: w.now,
	}
	w.seen.Nodes = append(w.seen.Nodes, node)
	return node.Name
}

// launch adds an amd64 node on the nth release.
func (w *world) launch(pool string, n int, state health.NodeState) string {
	defer w.plan()
	return w.add(pool, amd, id(n, amd), state)
}

func (w *world) set(state health.NodeState, names ...string) {
	for i, node := range w.seen.Nodes {
		if slices.Contains(names, node.Name) {
			w.seen.Nodes[i].State, w.seen.Nodes[i].Since = state, w.now
		}
	}
	w.plan()
}

func (w *world) remove(names ...string) {
	w.seen.Nodes = slices.DeleteFunc(w.seen.Nodes, func(node health.Node) bool { return slices.Contains(names, node.Name) })
	w.plan()
}

// fail has two canary nodes on the nth release never join.
func (w *world) fail(n int) []string {
	defer w.wait(10 * time.Minute)
	return []string{w.launch("canary", n, health.NodeUnregistered), w.launch("canary", n, health.NodeUnregistered)}
}

// expectLaunching checks the release of the pools canary, early and main.
func (w *world) expectLaunching(canary, early, main int) {
	got := lo.Map(w.seen.NodePools, func(pool staging.NodePool, _ int) string { return ami.Name(imagesFor(&w.Rollout, pool.Name)) })
	w.ExpectWithOffset(1, got).To(Equal([]string{name(canary), name(early), name(main)}), w.Message)
}

func (w *world) expectWaiting(reason v1alpha1.RolloutReason, until time.Time) {
	w.ExpectWithOffset(1, w.Reason).To(Equal(reason), w.Message)
	w.ExpectWithOffset(1, lo.FromPtr(w.Until).Time).To(BeTemporally("==", until))
}

func (w *world) expectRejected(n int, reason v1alpha1.RejectionReason) {
	w.ExpectWithOffset(1, w.Rejected).To(ContainElement(And(HaveField("Name", name(n)), HaveField("Reason", reason))))
}

var unknown time.Time
