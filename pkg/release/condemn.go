package release

import (
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// condemn picks the nodes that drift cannot replace: it passes over uninitialized ones, and NotReady ones use up its budget.
// It goes by the saved state too, so that the evidence is safe and a rejected image cannot be what replaces them.
func (p *planner) condemn(saved v1alpha1.Rollout) {
	peers, casualties := p.peers(nil), lo.KeyBy(p.casualties(), func(node Node) string { return node.Name })
	for _, node := range p.witnesses {
		var doomed bool
		switch {
		case p.inService(node.ImageID):
			// Upstream tries no other node in place of a stuck replacement, or of a dead one in a pool of fixed size.
			// A small stage would then never reach a verdict, and later releases would wait behind it.
			stuck := node.joining() || (lo.HasKey(casualties, node.Name) && p.reached(node.Since.Add(p.rules.joinTimeout)))
			doomed = stuck && counted(saved, node) && counted(p.Rollout, node)
		case retired(saved.Rejected, node.ImageID) && retired(p.Rejected, node.ImageID):
			doomed = p.beyondDrift(node, peers)
		}
		if doomed {
			p.result.Delete = append(p.result.Delete, node.Name)
		}
	}
}

// beyondDrift gives a node that already takes pods its time to initialize. Deleted, it would lose them outside any window
// and with no replacement, or stay terminating behind one that is do-not-disrupt.
func (p *planner) beyondDrift(node Node, peers []Node) bool {
	if node.joining() {
		return !node.TakesPods || p.failing(node)
	}
	return p.failing(node) && !sharesOutage(node, peers)
}

// markLeavers does what upstream does for no claim that is terminating. Unless it is Drifted, a node that a
// do-not-disrupt pod keeps from terminating is out of a DriftPolicy's sight, and beyond its force.
func (p *planner) markLeavers(saved v1alpha1.Rollout) {
	for _, node := range p.seen.Nodes {
		if !node.LeavingUnmarked {
			continue
		}
		// A failure stays counted after its node has recovered.
		broken := counted(saved, node) && !node.LeavingHealthy
		if broken || (retired(saved.Rejected, node.ImageID) && !p.inService(node.ImageID)) {
			p.result.MarkDrifted = append(p.result.MarkDrifted, node.Name)
		}
	}
}

func counted(rollout v1alpha1.Rollout, node Node) bool {
	failures := slices.Concat(lo.FromPtr(rollout.Candidate).Failures, lo.FromPtr(rollout.Probation).Failures)
	return slices.ContainsFunc(failures, func(failure v1alpha1.NodeFailure) bool { return failure.NodeClaim == node.Name && !failure.Shared })
}

func retired(rejections []v1alpha1.Rejection, imageID string) bool {
	return slices.ContainsFunc(rejections, func(r v1alpha1.Rejection) bool { return slices.Contains(r.ImageIDs, imageID) })
}
