package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// soak routes the candidate to the pools of the stages it has entered, and keeps the present stage's clock.
func (p *planner) soak() {
	c := p.Candidate
	if c == nil {
		return
	}
	c.NodePools = lo.FilterMap(p.seen.NodePools, func(pool NodePool, _ int) (string, bool) {
		name, staged := p.rules.stageOf(pool)
		return pool.Name, staged && (name == c.Stage || slices.Contains(c.Passed, name))
	})
	current, exists := p.rules.stageNamed(c.Stage)
	c.HealthyNodes = count(lo.CountBy(p.stageNodes(), p.healthyOnCandidate))
	if len(p.casualties()) > 0 {
		// Otherwise two nodes that each die partway through would add up to a soak.
		c.Passed, c.SoakingSince, c.SoakedSeconds = lo.Without(c.Passed, c.Stage), nil, 0
	}
	if !exists || slices.Contains(c.Passed, c.Stage) {
		c.SoakingSince, c.SoakedSeconds = nil, 0
		return
	}
	if p.shortfall(current) != nil {
		p.stopSoak()
		return
	}
	if c.SoakingSince == nil {
		c.SoakingSince = new(kube.Stamp(p.now))
	}
	if end := p.soakEnd(current); p.reached(end) && !p.verdictPending(end) {
		c.Passed, c.SoakingSince, c.SoakedSeconds = append(c.Passed, c.Stage), nil, 0
		p.announce("StagePassed", "Release %s passed stage %s", c.Name, c.Stage)
	}
}

// casualties returns the nodes whose going NotReady counts against the candidate, if the stage cannot soak without them.
func (p *planner) casualties() []Node {
	c := p.Candidate
	if c == nil || p.rules.err != nil || p.expedited(c.Release) {
		return nil
	}
	if current, exists := p.rules.stageNamed(c.Stage); !exists || p.shortfall(current) == nil {
		return nil
	}
	return lo.Filter(p.stageNodes(), func(node Node, _ int) bool {
		return node.State == NodeNotReady && hasImage(p.novel(c.Images), node.ImageID) && p.failing(node) && counted(p.Rollout, node)
	})
}

func (p *planner) soakEnd(current stage) time.Time {
	return p.Candidate.SoakingSince.Add(current.soak - time.Duration(p.Candidate.SoakedSeconds)*time.Second)
}

func (p *planner) stopSoak() {
	c := p.Candidate
	if c == nil || c.SoakingSince == nil {
		return
	}
	// The controller may have been down when a node went NotReady.
	end := p.now
	for _, node := range p.stageNodes() {
		if node.State == NodeNotReady && node.Since.After(c.SoakingSince.Time) {
			end = lo.Earliest(end, node.Since)
		}
	}
	c.SoakedSeconds += int64(end.Sub(c.SoakingSince.Time) / time.Second)
	c.SoakingSince = nil
}

// verdictPending reports whether a node that had trouble during the soak has yet to recover or fail.
// Later trouble is left out, so that a busy stage still passes.
func (p *planner) verdictPending(soakEnd time.Time) bool {
	return slices.ContainsFunc(p.stageNodes(), func(node Node) bool {
		began := lo.Ternary(node.joining(), node.Launched, node.Since)
		return node.State != NodeReady && hasImage(p.Candidate.Images, node.ImageID) && !began.After(soakEnd) && !p.failing(node)
	})
}

func (p *planner) stagePools() []NodePool {
	return lo.Filter(p.seen.NodePools, func(pool NodePool, _ int) bool {
		name, staged := p.rules.stageOf(pool)
		return staged && name == p.Candidate.Stage
	})
}

func (p *planner) stageNodes() []Node {
	pools := lo.KeyBy(p.stagePools(), func(pool NodePool) string { return pool.Name })
	return lo.Filter(p.witnesses, func(node Node, _ int) bool { return lo.HasKey(pools, node.NodePool) })
}

func (p *planner) healthyOnCandidate(node Node) bool {
	return node.State == NodeReady && hasImage(p.Candidate.Images, node.ImageID)
}

// shortfall says why the soak does not count now. Every variant that the stage runs needs a healthy
// node, or a good variant would carry a bad one through before its nodes had time to fail.
func (p *planner) shortfall(current stage) *wait {
	pools := p.stagePools()
	if len(pools) == 0 {
		return &wait{reason: v1alpha1.RolloutAwaitingNodes, text: fmt.Sprintf("waits in stage %s, whose nodePoolSelector selects no NodePool of this class", current.name)}
	}
	if !slices.ContainsFunc(pools, func(pool NodePool) bool { return p.reached(pool.PausedUntil) }) {
		until := lo.EarliestBy(pools, func(pool NodePool) time.Time { return pool.PausedUntil }).PausedUntil
		return &wait{reason: v1alpha1.RolloutStageAsleep, until: until, text: fmt.Sprintf("waits in stage %s, whose NodePools are paused or asleep until %s", current.name, words.Time(until))}
	}
	all := p.stageNodes()
	healthy := lo.Filter(all, func(node Node, _ int) bool { return p.healthyOnCandidate(node) })
	if len(healthy) < current.minNodes {
		return &wait{reason: v1alpha1.RolloutAwaitingNodes, text: fmt.Sprintf("waits in stage %s for %s to be healthy on it; of the stage's %s, %d are",
			current.name, words.Count(current.minNodes, "node"), words.Count(len(all), "node"), len(healthy))}
	}
	proved := lo.KeyBy(healthy, func(node Node) string { return node.ImageID })
	pick := picker(p.Candidate.Images)
	for _, node := range all {
		if id := pick(node); id != "" && !lo.HasKey(proved, id) {
			return &wait{reason: v1alpha1.RolloutAwaitingNodes, text: fmt.Sprintf("waits in stage %s for a healthy node on image %s, the variant for NodeClaim %s", current.name, id, node.Name)}
		}
	}
	return nil
}

// stageWait says what keeps the candidate in its present stage, if anything does.
func (p *planner) stageWait() *wait {
	c := p.Candidate
	current, exists := p.rules.stageNamed(c.Stage)
	switch {
	case !exists || p.expedited(c.Release):
		return nil
	case !slices.Contains(c.Passed, c.Stage):
		return cmp.Or(p.shortfall(current), p.soaking(current))
	case slices.ContainsFunc(p.stageNodes(), func(node Node) bool { return node.State == NodeNotReady && hasImage(c.Images, node.ImageID) }):
		// It passed, and fell ill while it waited for approval or a window.
		return p.shortfall(current)
	}
	return nil
}

func (p *planner) soaking(current stage) *wait {
	if p.Candidate.SoakingSince == nil {
		return nil
	}
	end := p.soakEnd(current)
	if p.reached(end) {
		return &wait{reason: v1alpha1.RolloutSoaking, text: fmt.Sprintf("has soaked in stage %s, and waits for nodes that are not Ready to recover or fail", current.name)}
	}
	return &wait{reason: v1alpha1.RolloutSoaking, until: end, text: fmt.Sprintf("soaks in stage %s until %s", current.name, words.Time(end))}
}
