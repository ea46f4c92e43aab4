package release

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// Upstream deletes a claim that has not registered after 15 minutes, and the evidence with it.
	registrationLimit = 14 * time.Minute
	// notReadyGrace outlasts a kubelet's restart, and the spread with which nodes miss their heartbeats in one outage.
	notReadyGrace = 30 * time.Second
	// Nodes that go NotReady this close together are taken to share a cause.
	outageSpread      = 2 * time.Minute
	maxSharedFailures = 50

	failureNeverJoined = "NeverJoined"
	failureNotReady    = "NotReady"
)

// judge counts failures against the candidate and against a stable release on probation, and rejects at the limit.
func (p *planner) judge() {
	if c := p.Candidate; c != nil {
		if v := p.try(&c.Trial, c.Name, p.novel(c.Images), func(Node) bool { return true }); v != nil {
			p.dropCandidate(*v)
		}
	}
	fallback := p.fallback()
	if p.Probation == nil || p.Stable == nil || fallback < 0 {
		return
	}
	// Most of the fleet may be on the release by now, and then its everyday failures are too.
	// So they count only on an image that has no more healthy nodes than failing ones.
	outnumbered := func(node Node) bool {
		same := lo.Filter(p.witnesses, func(other Node, _ int) bool { return other.ImageID == node.ImageID })
		return lo.CountBy(same, p.failing) >= lo.CountBy(same, func(other Node) bool { return other.State == NodeReady })
	}
	if v := p.try(p.Probation, p.Stable.Name, without(p.Stable.Images, p.Previous[fallback].Images), outnumbered); v != nil {
		p.rollBack(fallback, *v)
	}
}

// try adds the failures on some images to a trial, and returns a verdict if there are enough.
func (p *planner) try(trial *v1alpha1.Trial, release string, images []v1alpha1.Image, admissible func(Node) bool) *verdict {
	failing := lo.Filter(p.witnesses, func(node Node, _ int) bool { return hasImage(images, node.ImageID) && p.failing(node) })
	// An excuse lasts as long as the failure, because the nodes that shared it may recover first.
	trial.Failures = lo.Reject(trial.Failures, func(failure v1alpha1.NodeFailure, _ int) bool {
		return failure.Shared && !slices.ContainsFunc(failing, func(node Node) bool { return node.Name == failure.NodeClaim })
	})
	peers := sync.OnceValue(func() []Node { return p.peers(images) })
	for _, node := range failing {
		shared, decided := p.shared(node, peers())
		i := slices.IndexFunc(trial.Failures, func(failure v1alpha1.NodeFailure) bool { return failure.NodeClaim == node.Name })
		switch {
		case i >= 0:
			trial.Failures[i].Shared = trial.Failures[i].Shared || shared
		case decided && admissible(node):
			p.record(trial, release, node, shared)
		}
	}

	failures := countedFailures(*trial)
	if len(failures) < p.rules.maxFailedNodes {
		return nil
	}
	return &verdict{
		reason: v1alpha1.RejectionUnhealthy, why: describeFailures(failures),
		failedImageIDs: lo.Uniq(lo.Map(failures, func(failure v1alpha1.NodeFailure, _ int) string { return failure.ImageID })),
	}
}

func (p *planner) record(trial *v1alpha1.Trial, release string, node Node, shared bool) {
	if shared && len(trial.Failures) >= maxSharedFailures {
		return
	}
	reason := lo.Ternary(node.joining(), failureNeverJoined, failureNotReady)
	trial.Failures = append(trial.Failures, v1alpha1.NodeFailure{NodeClaim: node.Name, ImageID: node.ImageID, Reason: reason, Shared: shared})
	if !shared {
		p.result.Accused = append(p.result.Accused, node.Name)
		p.warn("NodeFailed", "NodeClaim %s failed on image %s of release %s: %s", node.Name, node.ImageID, release, reason)
	}
}

func countedFailures(trial v1alpha1.Trial) []v1alpha1.NodeFailure {
	return lo.Reject(trial.Failures, func(failure v1alpha1.NodeFailure, _ int) bool { return failure.Shared })
}

func describeFailures(failures []v1alpha1.NodeFailure) string {
	const shown = 3
	examples := lo.Map(lo.Slice(failures, 0, shown), func(failure v1alpha1.NodeFailure, _ int) string {
		return failure.NodeClaim + " " + failure.Reason
	})
	if len(failures) > shown {
		examples = append(examples, "...")
	}
	return fmt.Sprintf("%s failed (%s)", words.Count(len(failures), "node"), strings.Join(examples, ", "))
}

func (p *planner) failing(node Node) bool {
	return node.State != NodeReady && p.reached(p.deadline(node))
}

// deadline is when a node that is not Ready has failed.
func (p *planner) deadline(node Node) time.Time {
	switch node.State {
	case NodeNotReady:
		return node.Since.Add(min(notReadyGrace, p.rules.joinTimeout))
	case NodeUnregistered:
		return lo.Earliest(node.Launched.Add(p.rules.joinTimeout), node.Created.Add(registrationLimit))
	default:
		return lo.Latest(node.Launched, p.seen.Since).Add(p.rules.joinTimeout)
	}
}

// peers are the nodes to compare with: those on images that are neither on trial nor out of service.
func (p *planner) peers(onTrial []v1alpha1.Image) []Node {
	if p.Candidate != nil {
		onTrial = slices.Concat(onTrial, p.novel(p.Candidate.Images))
	}
	return lo.Reject(p.witnesses, func(node Node, _ int) bool {
		return hasImage(onTrial, node.ImageID) || (retired(p.Rejected, node.ImageID) && !p.inService(node.ImageID))
	})
}

// shared reports whether a peer has failed as a node has. It is undecided while the only peers launched at about the same time are still joining.
func (p *planner) shared(node Node, peers []Node) (shared, decided bool) {
	if !node.joining() {
		return sharesOutage(node, peers), true
	}
	contemporaries := lo.Filter(peers, func(peer Node, _ int) bool {
		return peer.joining() && peer.Launched.Sub(node.Launched).Abs() <= p.rules.joinTimeout
	})
	if slices.ContainsFunc(contemporaries, p.failing) {
		return true, true
	}
	joinedSince := slices.ContainsFunc(peers, func(peer Node) bool { return !peer.joining() && !peer.Launched.Before(node.Launched) })
	return false, joinedSince || len(contemporaries) == 0
}

func sharesOutage(node Node, peers []Node) bool {
	return slices.ContainsFunc(peers, func(peer Node) bool {
		return peer.State == NodeNotReady && peer.Since.Sub(node.Since).Abs() <= outageSpread
	})
}

// prove notes that a node has stayed healthy on a release, and ends a probation once every node is healthy on it.
func (p *planner) prove() {
	if c := p.Candidate; c != nil {
		c.Proven = c.Proven || p.proves(c.Images, p.novel(c.Images))
	}
	if p.Stable == nil {
		return
	}
	changed := p.Stable.Images
	if len(p.Previous) > 0 {
		changed = without(changed, p.Previous[0].Images)
	}
	p.Stable.Proven = p.Stable.Proven || p.proves(p.Stable.Images, changed)
	unsettled := slices.ContainsFunc(p.seen.Nodes, func(node Node) bool {
		return !p.inService(node.ImageID) || (node.State != NodeReady && hasImage(p.Stable.Images, node.ImageID))
	})
	if p.Stable.Proven && !unsettled {
		p.Probation = nil
	}
}

// proves takes the word of a node on an unchanged image only if no node would run a changed one.
func (p *planner) proves(images, changed []v1alpha1.Image) bool {
	pick := picker(images)
	if !slices.ContainsFunc(p.witnesses, func(node Node) bool { return hasImage(changed, pick(node)) }) {
		changed = images
	}
	return slices.ContainsFunc(p.witnesses, func(node Node) bool {
		return node.State == NodeReady && hasImage(changed, node.ImageID) && p.reached(node.Since.Add(p.rules.joinTimeout))
	})
}

// picker returns a function that gives the ID of the image that a node would run, or "" if none fits it.
func picker(images []v1alpha1.Image) func(Node) string {
	selectors := lo.Map(images, func(image v1alpha1.Image, _ int) labels.Selector {
		selector, err := labels.Parse(image.Requirements)
		return lo.Ternary(err == nil, selector, labels.Nothing())
	})
	return func(node Node) string {
		if hasImage(images, node.ImageID) {
			return node.ImageID
		}
		if i := slices.IndexFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(node.Labels)) }); i >= 0 {
			return images[i].ID
		}
		return ""
	}
}
