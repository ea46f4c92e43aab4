package staging

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Wait says what a candidate waits for, in words that follow its name.
type Wait = report.Wait[v1alpha1.RolloutReason]

// Revision is all that staging knows of what is in a candidate.
type Revision interface {
	// RunsOn reports whether a node was launched from the revision.
	RunsOn(health.Node) bool
	// OnTrial adds that the node would be different on the stable one. Revisions can share a variant.
	OnTrial(health.Node) bool
	// VariantFor names the variant that a node runs or would run, and is empty if none fits it.
	VariantFor(health.Node) string
}

// Passage is one candidate's way through the stages. Its methods edit the candidate.
type Passage struct {
	Candidate *v1alpha1.Candidate
	Revision  Revision
	Stages    Stages
	NodePools []NodePool
	// Nodes are those whose state says something about what they run.
	Nodes []health.Node
	Judge health.Judge

	Expedited, NeedsApproval bool
}

// Step is one move of a candidate.
type Step int

// The values of Step.
const (
	Stayed Step = iota
	EnteredStage
	SkippedStages
	// Finished says that nothing is left but to make the candidate stable.
	Finished
)

// Advance takes the candidate one step, if it may go.
func (p Passage) Advance() Step {
	c := p.Candidate
	next, remains := p.nextStage()
	switch {
	case p.Expedited && remains:
		c.Passed = lo.Map(p.Stages, func(s Stage, _ int) string { return s.Name })
		c.Stage = c.Passed[len(c.Passed)-1]
		return SkippedStages
	case p.stageWait() != nil:
		return Stayed
	case remains:
		c.Stage, c.SoakingSince, c.SoakedSeconds = next.Name, nil, 0
		return EnteredStage
	case p.NeedsApproval:
		return Stayed
	default:
		return Finished
	}
}

// Wait says what keeps the candidate from its next step, if anything does.
func (p Passage) Wait() *Wait {
	if w := p.stageWait(); w != nil {
		return w
	}
	if _, remains := p.nextStage(); !remains && p.NeedsApproval {
		return report.Waiting(v1alpha1.RolloutAwaitingApproval, "waits to be listed in spec.approved")
	}
	return nil
}

func (p Passage) nextStage() (Stage, bool) {
	return lo.Find(p.Stages, func(s Stage) bool { return !slices.Contains(p.Candidate.Passed, s.Name) })
}

func (p Passage) stageWait() *Wait {
	c := p.Candidate
	current, exists := p.Stages.named(c.Stage)
	switch {
	case !exists || p.Expedited:
		return nil
	case !slices.Contains(c.Passed, c.Stage):
		return cmp.Or(p.shortfall(current), p.soaking(current))
	case slices.ContainsFunc(p.stageNodes(), func(node health.Node) bool { return node.State == health.NodeNotReady && p.Revision.RunsOn(node) }):
		// It passed, and a node failed while it waited for approval or a window.
		return p.shortfall(current)
	}
	return nil
}

// route gives the candidate to the pools of the stages that it has entered.
func (p Passage) route() {
	c := p.Candidate
	c.NodePools = lo.FilterMap(p.NodePools, func(pool NodePool, _ int) (string, bool) {
		name, staged := p.Stages.of(pool)
		return pool.Name, staged && (name == c.Stage || slices.Contains(c.Passed, name))
	})
}

func (p Passage) stagePools() []NodePool {
	return lo.Filter(p.NodePools, func(pool NodePool, _ int) bool {
		name, staged := p.Stages.of(pool)
		return staged && name == p.Candidate.Stage
	})
}

func (p Passage) stageNodes() []health.Node {
	pools := lo.KeyBy(p.stagePools(), func(pool NodePool) string { return pool.Name })
	return lo.Filter(p.Nodes, func(node health.Node, _ int) bool { return lo.HasKey(pools, node.NodePool) })
}
