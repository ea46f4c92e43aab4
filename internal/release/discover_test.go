package release

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestBadLookupChangesNothing(t *testing.T) {
	for title, c := range map[string]struct {
		lookup *ami.Lookup
		reason v1alpha1.RolloutReason
		says   string
	}{
		"failed":          {&ami.Lookup{Err: errors.New("throttled")}, v1alpha1.RolloutLookupFailed, "throttled"},
		"empty":           {&ami.Lookup{}, v1alpha1.RolloutMissingVariant, "match no image"},
		"lacks a variant": {&ami.Lookup{Images: []v1alpha1.Image{image(3, amd)}}, v1alpha1.RolloutMissingVariant, image(1, arm).Name},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, canary())
			w.publish(2)
			w.launch("canary", 2, health.NodeReady)
			w.seen.Lookup = c.lookup
			w.wait(day)
			w.expectLaunching(2, 1, 1)
			w.expectWaiting(c.reason, unknown)
			w.Expect(w.Message).To(ContainSubstring(c.says))
			w.publish(2)
			w.expectLaunching(2, 2, 2)
		})
	}
}

func TestRestartChangesNothing(t *testing.T) {
	w := newWorld(t, canary())
	w.publish(2)
	w.launch("canary", 2, health.NodeReady)
	before := *w.DeepCopy()
	w.seen.Lookup = nil
	w.wait(time.Minute)
	w.Expect(w.Rollout).To(Equal(before))
}

func TestHalfPublishedReleaseWaitsForItsVariants(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.point(image(2, amd), image(1, arm))
	w.expectLaunching(1, 1, 1)
	w.expectWaiting(v1alpha1.RolloutMissingVariant, epoch.Add(day))
	w.wait(time.Hour)
	w.publish(2)
	w.Expect(w.Stable.Images).To(Equal(images(2)))
	w.Expect(w.Waiting).To(BeEmpty())
}

func TestDiscontinuedVariantHoldsOnlyOneRelease(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.point(image(2, amd), image(1, arm))
	w.wait(day)
	w.expectLaunching(2, 2, 2)
	w.point(image(3, amd), image(1, arm))
	w.expectLaunching(3, 3, 3)
}

func TestOwnImagesNeedNotShareAVersion(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.Selection.KubernetesVersion, w.seen.Selection.KubernetesVersion = "", ""
	w.point(image(2, amd), image(1, arm))
	w.expectLaunching(2, 2, 2)
}

func TestRecallWithdrawsAReleaseWhereverItIs(t *testing.T) {
	recalls := map[string]func(*world){
		"pointer moves back": func(w *world) { w.publish(1) },
		"deprecated": func(w *world) {
			deprecated := image(2, arm)
			deprecated.Deprecated = true
			w.seen.Facts[deprecated.ID] = ami.Facts{Created: deprecated.Created.Time, Deprecated: true}
			w.point(image(2, amd), deprecated)
		},
		"deregistered": func(w *world) {
			w.seen.Facts[id(2, arm)] = ami.Facts{Gone: true}
			w.point(image(2, amd))
		},
	}
	for place, spec := range map[string]v1alpha1.AMIPolicySpec{"waiting": {MinimumAge: "1d"}, "candidate": canary(), "stable": {}} {
		for how, recall := range recalls {
			t.Run(place+", "+how, func(t *testing.T) {
				w := newWorld(t, spec)
				w.publish(2)
				w.wait(time.Hour)
				recall(w)
				w.wait(2 * day)
				w.expectLaunching(1, 1, 1)
				w.expectRejected(2, v1alpha1.RejectionWithdrawn)
			})
		}
	}
}

func TestOldAgeIsNoRecall(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{})
	w.publish(2)
	for _, old := range append(images(1), images(2)...) {
		w.seen.Facts[old.ID] = ami.Facts{Created: old.Created.Time, Deprecated: true}
	}
	w.plan()
	w.expectLaunching(2, 2, 2)
	w.expectWaiting(v1alpha1.RolloutStableWithdrawn, unknown)
}

func TestReleaseThatReturnsKeepsItsAge(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{MinimumAge: "3d"})
	w.publish(2)
	w.wait(day)
	w.publish(1)
	w.publish(2)
	w.expectWaiting(v1alpha1.RolloutMinimumAge, epoch.Add(3*day))
}

func TestNewSelectionDoesNotWait(t *testing.T) {
	for title, edit := range map[string]func(*v1alpha1.ImageSelection){
		"a pin":            func(s *v1alpha1.ImageSelection) { s.Terms = "pinned" },
		"a new Kubernetes": func(s *v1alpha1.ImageSelection) { s.KubernetesVersion = "1.35" },
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t, canary())
			w.publish(2)
			w.spec.MinimumAge, w.spec.Paused = "3d", true
			edit(&w.seen.Selection)
			w.point()
			w.expectLaunching(2, 1, 1)
			w.publish(7)
			w.expectLaunching(7, 7, 7)
			w.expectRejected(2, v1alpha1.RejectionSuperseded)
		})
	}
}

func TestMistypedPinSaysThatNothingLaunches(t *testing.T) {
	w := newWorld(t, canary())
	w.seen.Selection.Terms = "typo"
	w.point()
	w.Expect(w.Message).To(HavePrefix("Nothing launches"))

	w.seen.Selection.Terms = w.Selection.Terms
	w.publish(2)
	w.expectLaunching(2, 1, 1) // Undoing it is no edit, and skips no stage.
}

func TestPinDoesNotOverrideABlock(t *testing.T) {
	w := newWorld(t, v1alpha1.AMIPolicySpec{Blocked: patterns(7)})
	w.seen.Selection.Terms = "pinned"
	w.publish(7)
	w.expectLaunching(1, 1, 1)
	w.expectWaiting(v1alpha1.RolloutNewestRefused, unknown)

	w.seen.Selection = v1alpha1.ImageSelection{Terms: "another", Family: "Bottlerocket"}
	w.plan()
	w.Expect(w.Stable).To(BeNil(), "images of one family cannot boot another's user data")
}
