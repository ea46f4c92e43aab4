package release

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Result is the next state of a rollout, and what to do about it.
type Result struct {
	Rollout v1alpha1.Rollout
	// Events describe the change. Publish them once Rollout is saved.
	Events []Event
	// Accused are the NodeClaims whose failure this plan is the first to count.
	Accused []string
	// Delete are broken NodeClaims that the saved state has already accounted for.
	Delete []string
	// MarkDrifted are NodeClaims that are broken or run a rejected image, and began to terminate before they were Drifted.
	MarkDrifted []string
	// Wake is when the plan may change though nothing else has, or zero.
	Wake time.Time
}

// Event is one step of a rollout.
type Event struct {
	Warning bool
	Reason  string
	Message string
	// Rejection is set if the step took a release out of service.
	Rejection v1alpha1.RejectionReason
}

// planner holds one plan while it is made. Its Rollout starts as a copy of the saved one.
type planner struct {
	v1alpha1.Rollout
	rules  Rules
	seen   Observation
	now    time.Time
	result Result

	// witnesses are the nodes whose state says something about their image.
	witnesses []Node
	// newest is what the selector points to, if the lookup can be trusted.
	newest []v1alpha1.Image
}

// Plan returns the next state of one class's rollout.
func Plan(saved v1alpha1.Rollout, rules Rules, seen Observation, now time.Time) Result {
	p := &planner{Rollout: *saved.DeepCopy(), rules: rules, seen: seen, now: now}
	p.findWitnesses()
	p.applyRetries()
	p.followSelection()
	p.applyFacts()
	p.readLookup()

	p.judge()
	p.purge()
	p.admit()
	p.advance()
	p.prove()

	p.condemn(saved)
	p.markLeavers(saved)
	p.countNodes()
	p.summarize()
	p.result.Rollout = p.Rollout
	return p.result
}

func (p *planner) findWitnesses() {
	paused := map[string]bool{}
	for _, pool := range p.seen.NodePools {
		paused[pool.Name] = !p.reached(pool.PausedUntil)
	}
	p.witnesses = lo.Reject(p.seen.Nodes, func(node Node, _ int) bool { return node.State == NodeDisrupted || paused[node.NodePool] })
}

// reached reports whether a time has come, and if not, asks for another plan when it does.
func (p *planner) reached(t time.Time) bool {
	if !t.After(p.now) {
		return true
	}
	if p.result.Wake.IsZero() || t.Before(p.result.Wake) {
		p.result.Wake = t
	}
	return false
}

func (p *planner) announce(reason, format string, args ...any) {
	p.result.Events = append(p.result.Events, Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *planner) warn(reason, format string, args ...any) {
	p.result.Events = append(p.result.Events, Event{Warning: true, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// running is the release that nodes were last told to run. It is the stable one, unless that was blocked with no fallback.
func (p *planner) running() *v1alpha1.Release {
	if p.Stable == nil && len(p.Previous) > 0 {
		return &p.Previous[0]
	}
	return p.Stable
}

// novel returns the images that a release would change. Releases can share the variants that were not rebuilt.
func (p *planner) novel(images []v1alpha1.Image) []v1alpha1.Image {
	return without(images, imagesOf(p.running()))
}

func (p *planner) inService(imageID string) bool {
	return hasImage(imagesOf(p.running()), imageID) || (p.Candidate != nil && hasImage(p.Candidate.Images, imageID))
}

// countNodes counts a node once, for the oldest release in service that has its image, or else the newest that does.
func (p *planner) countNodes() {
	remaining := lo.CountValuesBy(p.seen.Nodes, func(node Node) string { return node.ImageID })
	take := func(ids []string) (nodes int32) {
		for _, id := range ids {
			nodes += count(remaining[id])
			delete(remaining, id)
		}
		return nodes
	}
	p.Nodes = count(len(p.seen.Nodes))
	for _, release := range Known(&p.Rollout)[len(p.Previous):] {
		release.Nodes = take(imageIDs(release.Images))
	}
	for i := range p.Previous {
		p.Previous[i].Nodes = take(imageIDs(p.Previous[i].Images))
	}
	for i := range slices.Backward(p.Rejected) {
		p.Rejected[i].Nodes = take(p.Rejected[i].ImageIDs)
	}
}

func count(n int) int32 {
	return int32(n)
}
