package release

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// phases has a way into each state of a rollout, from a cluster with a canary stage and one node on release 1.
func phases() map[v1alpha1.RolloutReason]func(*cluster) {
	soak := func(c *cluster) {
		c.publish(2)
		c.join("canary", 2)
		c.wait(15 * time.Minute)
	}
	pass := func(c *cluster) { soak(c); c.wait(time.Hour) }
	edit := func(c *cluster) {
		c.spec.NodeClassEdits, c.seen.Edit.Validated = v1alpha1.NodeClassEditsStaged, true
		c.plan()
		c.seen.SpecDigest, c.seen.Edit = "spec-2", Edit{Fields: []string{"role"}}
	}
	return map[v1alpha1.RolloutReason]func(*cluster){
		v1alpha1.RolloutUpToDate:      func(c *cluster) { pass(c); c.remove("main-1") },
		v1alpha1.RolloutMinimumAge:    func(c *cluster) { c.spec.MinimumAge = "20h"; c.publish(2); c.wait(10 * time.Hour) },
		v1alpha1.RolloutAwaitingNodes: func(c *cluster) { c.publish(2); c.launch("canary", 2, health.NodeUnregistered) },
		v1alpha1.RolloutSoaking:       soak,
		v1alpha1.RolloutStageAsleep:   func(c *cluster) { soak(c); c.seen.NodePools[0].PausedUntil = c.now.Add(time.Hour) },
		v1alpha1.RolloutAwaitingVerdict: func(c *cluster) {
			c.run("main-1", true)
			c.publish(2)
			c.run(c.join("canary", 2), false)
			c.wait(2 * time.Minute)
		},
		v1alpha1.RolloutAwaitingChecks: func(c *cluster) {
			c.spec.Health.Checks = &[]v1alpha1.HealthCheck{{Name: "smoke", HTTP: &v1alpha1.HTTPCheck{CheckEndpoint: v1alpha1.CheckEndpoint{URL: "https://smoke.example/ok"}}}}
			c.seen.Measurements = measurement.Results{}
			pass(c)
		},
		v1alpha1.RolloutAwaitingApproval: func(c *cluster) { c.spec.Approval = v1alpha1.ApprovalManual; pass(c) },
		v1alpha1.RolloutAwaitingWindow:   func(c *cluster) { c.spec.Maintenance = saturdays(); c.publish(2) },
		v1alpha1.RolloutPaused:           func(c *cluster) { soak(c); c.spec.Paused = true; c.wait(time.Hour) },
		v1alpha1.RolloutReplacingNodes:   pass,
		v1alpha1.RolloutNewestRefused:    func(c *cluster) { c.publish(2); c.remove(c.fail(2)...) },
		v1alpha1.RolloutResolving:        edit,
		v1alpha1.RolloutEditRejected:     func(c *cluster) { edit(c); c.edit("spec-2"); c.failCandidate() },
		v1alpha1.RolloutMissingVariant:   func(c *cluster) { c.point(image(2, amd)) },
		v1alpha1.RolloutLookupFailed:     func(c *cluster) { c.seen.Lookup = &ami.Lookup{Time: c.now, Err: errors.New("throttled")} },
		v1alpha1.RolloutStableWithdrawn: func(c *cluster) {
			c.seen.Facts[id(1, amd)] = ami.Facts{Created: image(1, amd).Created.Time, Deprecated: true}
		},
		v1alpha1.RolloutNoUsableRelease: func(c *cluster) { pass(c); c.spec.Blocked = []v1alpha1.ImagePattern{"node-*"} },
		v1alpha1.RolloutInvalidSpec:     func(c *cluster) { soak(c); c.spec.MinimumAge = "soon" },
		v1alpha1.RolloutHistoryUnavailable: func(c *cluster) {
			c.spec.MinimumAge = "1h"
			c.publish(2)
			c.seen.History.Err = errors.New("forbidden")
			c.wait(time.Hour)
		},
	}
}

// To the planner, a policy that is recreated and one that is restored without its status are the same.
func TestLosingTheStatusInAnyPhaseChangesNothing(t *testing.T) {
	for reason, enter := range phases() {
		t.Run(string(reason), func(t *testing.T) {
			kept, lost := newCluster(t, canary()), newCluster(t, canary())
			for _, c := range []*cluster{kept, lost} {
				c.join("main", 1)
				c.wait(time.Hour)
				enter(c)
				c.plan()
				c.Expect(c.Reason).To(Equal(reason), c.Message)
			}
			lost.Expect(lost.writes(nil).Save).To(BeEmpty(), "revisions are written while nothing changes")

			class := lost.class(1)
			class.Status.AMIs, _ = ami.ToAMIs(imagesOf(lost.Stable))
			lost.recreatePolicy(class)
			if reason == v1alpha1.RolloutInvalidSpec {
				// Revisions hold no counts, and this one is not taken until the spec is corrected.
				kept.Candidate.HealthyNodes = 0
			}
			for _, elapsed := range []time.Duration{0, 10 * time.Minute, 12 * time.Hour} {
				kept.wait(elapsed)
				lost.wait(elapsed)
				lost.Expect(lost.Rollout).To(BeComparableTo(kept.Rollout, cmpopts.EquateEmpty()), "after %s", elapsed)
				lost.Expect(lost.last.Delete).To(Equal(kept.last.Delete))
			}
		})
	}
}
