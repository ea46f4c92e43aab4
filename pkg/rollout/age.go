package rollout

import (
	"fmt"
	"slices"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
)

func (g *groupPlan) isTooOld(m member) bool {
	maxAge := g.plan.rules.maxAge
	return maxAge > 0 && g.Managed == nil && m.ImageID != "" && g.now.Sub(m.LaunchedAt) >= maxAge
}

// hasYoungToSpare reports whether a refresh for age alone could reach instances that may stay. It then goes one at a
// time, so that it can be cancelled after the last old one.
func (g *groupPlan) hasYoungToSpare() bool {
	outdated := g.outdated()
	return !g.skipMatching() && !slices.ContainsFunc(outdated, g.isDrifted) && len(outdated) < len(g.staying())
}

// explainRequest says when a drift request covers instances that it cannot replace.
func (g *groupPlan) explainRequest() {
	if start := g.plan.requestStart(); g.Managed != nil && slices.ContainsFunc(g.staying(), func(m member) bool { return m.ImageID != "" && m.LaunchedAt.Before(start) }) {
		g.status.Message += "; the drift request does not apply to a managed node group"
	}
}

// explainAge says when age is why instances are replaced, and when it never will be.
func (g *groupPlan) explainAge() {
	if g.Managed != nil && g.plan.rules.maxAge > 0 {
		g.status.Message += "; replace.maxInstanceAge does not apply to a managed node group"
	}
	if old := g.membersWhere(func(m member) bool { return !m.State.Leaving() && g.isTooOld(m) }); len(old) > 0 {
		g.status.Message += fmt.Sprintf("; %s reached replace.maxInstanceAge (%s)", words.Count(len(old), "instance"), g.spec.Replace.MaxInstanceAge)
	}
}
