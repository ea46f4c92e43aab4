package release

import (
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// judgeTrials counts failures against the candidate and against a stable release on probation, and rejects at the limit.
func (p *planner) judgeTrials() {
	if c := p.Candidate; c != nil {
		if v := p.try(&c.Trial, p.candidate(), false); v != nil {
			p.dropCandidate(*v)
		}
	}
	fallback := p.fallback()
	if p.Probation == nil || p.Stable == nil || fallback < 0 {
		return
	}
	if v := p.try(p.Probation, newChange(p.Stable, &p.Previous[fallback]), true); v != nil {
		p.rollBack(fallback, *v)
	}
}

// try adds the failures on a change to its trial, and returns a verdict if there are enough.
func (p *planner) try(trial *v1alpha1.Trial, tried change, widespread bool) *verdict {
	onTrial, others := lo.FilterReject(p.judged, func(node health.Node, _ int) bool { return tried.OnTrial(node) })
	for _, failure := range p.judge.RecordFailures(trial, health.Comparison{OnTrial: onTrial, Peers: p.peers(others), Widespread: widespread}) {
		p.result.Accused = append(p.result.Accused, failure.NodeClaim)
		p.warn(*tried.to, "NodeFailed", "NodeClaim %s failed on image %s of release %s: %s", failure.NodeClaim, failure.ImageID, tried.to.Name, failure.Reason)
	}
	failures := health.Counted(*trial)
	if len(failures) < p.rules.maxFailedNodes {
		return nil
	}
	return &verdict{
		reason: v1alpha1.RejectionUnhealthy, why: health.Describe(failures),
		failedImageIDs: lo.UniqMap(failures, func(failure v1alpha1.NodeFailure, _ int) string { return failure.ImageID }),
	}
}

// peers returns the nodes to compare with: those that are neither trying the candidate nor on what is out of service.
func (p *planner) peers(nodes []health.Node) []health.Node {
	return lo.Reject(nodes, func(node health.Node, _ int) bool {
		return (p.Candidate != nil && runs(node, &p.Candidate.Release) && !runs(node, p.running())) || (retired(p.Rejected, node) && !p.inService(node))
	})
}

// prove notes that a node has stayed healthy on a release, and ends a probation once every node is healthy on it.
func (p *planner) prove() {
	if c := p.Candidate; c != nil {
		c.Proven = c.Proven || p.proves(p.candidate())
	}
	if p.Stable == nil {
		return
	}
	p.Stable.Proven = p.Stable.Proven || p.proves(newChange(p.Stable, lo.FirstOrEmpty(lo.ToSlicePtr(p.Previous))))
	unsettled := slices.ContainsFunc(p.seen.Nodes, func(node health.Node) bool {
		return !p.inService(node) || (node.State != health.NodeReady && runs(node, p.Stable))
	})
	if p.Stable.Proven && !unsettled {
		p.Probation = nil
	}
}

// proves takes the word of a node on an unchanged image only if no node would run a changed one.
func (p *planner) proves(tried change) bool {
	changed := ami.Without(tried.to.Images, imagesOf(tried.from))
	speaks := tried.RunsOn
	if slices.ContainsFunc(p.judged, func(node health.Node) bool { return ami.Has(changed, tried.VariantFor(node)) }) {
		speaks = tried.OnTrial
	}
	return slices.ContainsFunc(p.judged, func(node health.Node) bool { return speaks(node) && p.judge.Proves(node) })
}
