package drift_test

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

const (
	key    = apis.DriftRequestedAnnotationKey
	legacy = apis.VoluntaryDisruptionAnnotationKey
	seen   = apis.DriftRequestSeenAnnotationKey
)

// now is a Friday.
var now = time.Date(2026, time.December, 25, 12, 0, 0, 0, time.UTC)

type annotations = map[string]string

func stamp(offset time.Duration) string { return now.Add(offset).Format(time.RFC3339Nano) }

func claim(age time.Duration, own annotations) *karpv1.NodeClaim {
	return &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "claim", CreationTimestamp: metav1.NewTime(now.Add(-age)), Annotations: own}}
}

func sighting(text string, offset time.Duration) string {
	return drift.Sighting(drift.Value{Text: text}, "", now.Add(offset))
}

func TestWhichNodesARequestDrifts(t *testing.T) {
	for name, tc := range map[string]struct {
		own, template, pool annotations
		drifted             bool
		next                time.Duration
	}{
		"nothing":                         {},
		"text on the node":                {own: annotations{key: "true"}, drifted: true},
		"the old annotation":              {own: annotations{legacy: "drifted"}, drifted: true},
		"the old annotation, other value": {own: annotations{legacy: "expired"}},
		"the old annotation beside false": {own: annotations{legacy: "drifted", key: "false"}, drifted: true},
		"a time on the node, reached":     {own: annotations{key: stamp(0)}, drifted: true},
		"a time on the node, to come":     {own: annotations{key: stamp(time.Second)}, next: time.Second},
		"the second of its creation":      {pool: annotations{key: stamp(-time.Hour)}, drifted: true},
		"a time before its creation":      {pool: annotations{key: stamp(-time.Hour - time.Second)}},
		"launched after the time":         {own: annotations{apis.LaunchedAtAnnotationKey: stamp(-time.Hour + time.Millisecond)}, pool: annotations{key: stamp(-time.Hour)}},
		"the sooner of two times":         {own: annotations{key: stamp(time.Hour)}, pool: annotations{key: stamp(time.Minute)}, next: time.Minute},
		"a time to come hides nothing":    {own: annotations{key: stamp(time.Hour)}, pool: annotations{key: stamp(0)}, drifted: true},
		"an ambiguous value hides none":   {own: annotations{key: "2026-12-31"}, pool: annotations{key: stamp(0)}, drifted: true},
		"inherited text":                  {own: annotations{key: "true"}, template: annotations{key: "true"}},
		"an inherited time":               {own: annotations{key: stamp(0)}, template: annotations{key: stamp(0)}},
		"the old annotation, inherited":   {own: annotations{legacy: "drifted"}, template: annotations{legacy: "drifted"}},
		"text other than the template's":  {own: annotations{key: "2"}, template: annotations{key: "true"}, drifted: true},
		"text on the pool, not yet seen":  {pool: annotations{key: "true"}},
		"text seen after its creation":    {pool: annotations{key: "true", seen: sighting("true", -time.Minute)}, drifted: true},
		"text seen before its creation":   {pool: annotations{key: "true", seen: sighting("true", -2*time.Hour)}},
		"a sighting without its request":  {pool: annotations{key: "off", seen: sighting("true", -time.Minute)}},
		"the old annotation on the pool":  {pool: annotations{legacy: "drifted"}},
	} {
		t.Run(name, func(t *testing.T) {
			nodeClaim, pool := claim(time.Hour, tc.own), &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Annotations: tc.pool}}
			pool.Spec.Template.Annotations = tc.template
			requests := append(drift.RequestsOnNode("NodeClaim", nodeClaim, pool), drift.RequestsOnGroup("NodePool", pool)...)
			verdict := drift.Evaluate(nodeClaim, requests, now)
			NewWithT(t).Expect(verdict.Cause != nil).To(Equal(tc.drifted))
			NewWithT(t).Expect(verdict.Next).To(Equal(lo.Ternary(tc.next == 0, time.Time{}, now.Add(tc.next))))
		})
	}
}

func TestASightingLastsAsLongAsItsText(t *testing.T) {
	g := NewWithT(t)
	first, later := sighting("one", 0), now.Add(time.Hour)
	g.Expect(drift.Sighting(drift.Value{Text: "one"}, first, later)).To(Equal(first))
	g.Expect(drift.Sighting(drift.Value{Text: "two"}, first, later)).To(HavePrefix(stamp(time.Hour)))
	g.Expect(drift.Sighting(drift.Value{Text: "one"}, "mangled", later)).To(HavePrefix(stamp(time.Hour)))
	g.Expect(drift.Sighting(drift.Value{}, first, later)).To(BeEmpty())

	g.Expect(drift.AwaitsSighting(annotations{key: "one", seen: first})).To(BeFalse())
	g.Expect(drift.AwaitsSighting(annotations{key: "two", seen: first})).To(BeTrue())
	g.Expect(drift.AwaitsSighting(annotations{key: stamp(0), seen: first})).To(BeFalse())
}

// The keys are in upstream's namespace. If it gives one a meaning, ours has to be reconciled with that before the upgrade.
func TestUpstreamDoesNotUseOurKeys(t *testing.T) {
	g := NewWithT(t)
	dirs, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/karpenter", "github.com/aws/karpenter-provider-aws").Output()
	g.Expect(err).NotTo(HaveOccurred())
	users := map[string][]string{}
	for dir := range strings.Lines(string(dirs)) {
		module := os.DirFS(strings.TrimSpace(dir))
		g.Expect(fs.WalkDir(module, "pkg", func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") {
				return err
			}
			source, err := fs.ReadFile(module, path)
			for _, name := range []string{key, legacy, karpv1.DoNotDisruptAnnotationKey} {
				if strings.Contains(string(source), strings.TrimPrefix(name, "karpenter.sh")+`"`) {
					users[name] = append(users[name], path)
				}
			}
			return err
		})).To(Succeed())
	}
	g.Expect(users).To(And(HaveLen(1), HaveKey(karpv1.DoNotDisruptAnnotationKey)), "only the key that proves the search works should be found")
}
