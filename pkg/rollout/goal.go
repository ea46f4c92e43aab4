package rollout

import (
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// assess works out which image the group launches and which it should, and weighs the evidence on the first.
func (g *groupPlan) assess() {
	if g.noGoal = failed(g.Err); g.noGoal != nil {
		return
	}
	g.status.WantedAMI = ""
	if !g.imageFromEKS() {
		g.status.CurrentAMI = g.Template.ImageID
	}
	if g.noGoal = g.unsupportedSetup(); g.noGoal != nil {
		return
	}
	if len(g.plan.source.amis) > 0 {
		g.status.WantedAMI, g.noGoal = g.variant()
	}
	if g.noGoal == nil && g.status.WantedAMI != "" {
		g.noGoal = g.fit(g.status.WantedAMI)
	}
	if g.imageFromEKS() {
		g.readRelease()
	}
	if waiting := g.plan.source.wait; waiting != nil && (waiting.Reason != v1alpha1.NodeGroupAwaitingRelease || !g.hasRelease()) {
		g.noGoal = waiting
	}
	g.noteLastGood()
	g.noteChange()
	g.noteJoined()
	g.judgeJoining()
}

// hasRelease reports whether the group launches and runs only the wanted image, which leaves a policy nothing to hold.
func (g *groupPlan) hasRelease() bool {
	wanted := g.status.WantedAMI
	return g.status.CurrentAMI == wanted && !slices.ContainsFunc(g.staying(), func(m member) bool { return differ(m.ImageID, wanted) })
}

// readRelease finds the image of a group for which EKS gives only a release version.
func (g *groupPlan) readRelease() {
	wanted := g.status.WantedAMI
	if g.noGoal == nil && wanted != "" {
		release, _ := g.plan.observed.Images[wanted].Release()
		if g.noGoal = g.require(Need{Lookup: LookupRelease, Release: release}); g.noGoal != nil {
			return
		}
		if g.ReleaseVersion == g.Managed.ReleaseVersion {
			g.status.CurrentAMI = wanted
			return
		}
		g.noGoal = g.releaseOrder()
	}
	other, _ := lo.Find(g.staying(), func(m member) bool { return m.ImageID != "" && m.ImageID != wanted })
	g.status.CurrentAMI = other.ImageID
}

func (g *groupPlan) releaseOrder() *wait {
	switch {
	case g.ReleaseVersion == "":
		return g.notAnEKSRelease(g.status.WantedAMI)
	case nodegroup.Older(g.Managed.AMIType, g.ReleaseVersion, g.Managed.ReleaseVersion):
		return report.Waiting(v1alpha1.NodeGroupDowngradeUnsupported, "the group is on release %s, and EKS does not go back to %s; wait for a newer one, or replace the group",
			g.Managed.ReleaseVersion, g.ReleaseVersion)
	}
	return nil
}

// chooseGoal sets the goal: the wanted image, or the one that works if that is rejected.
func (g *groupPlan) chooseGoal() {
	wanted, current := g.status.WantedAMI, g.status.CurrentAMI
	switch {
	case g.noGoal != nil:
	case !g.rejected(wanted):
		g.goal = wanted
	case g.imageFromEKS() || (g.rejected(current) && g.status.LastGoodAMI == ""):
		g.noGoal = g.rejection(wanted)
	default:
		g.goal = lo.Ternary(g.rejected(current), g.status.LastGoodAMI, current)
	}
}

// noteLastGood trusts an image that the binding did not bring once the group has a Ready Node on it. Its own have a trial.
func (g *groupPlan) noteLastGood() {
	current := g.status.CurrentAMI
	ready := lo.FilterMap(g.members, func(m member, _ int) (string, bool) { return m.ImageID, m.node.Ready && m.ImageID != "" })
	trying := g.trialImage() != "" && (g.trialImage() == current || g.status.Change.Reversions == 0)
	sound := func(id string) bool { return !g.rejected(id) && !g.plan.source.recalled.Has(id) }
	switch {
	case slices.Contains(ready, current) && !g.rejected(current) && !trying:
		g.setLastGood(current)
	case g.plan.source.recalled.Has(g.status.LastGoodAMI) && current == g.status.WantedAMI:
		// A rollback is never taken back to the image that it withdrew. One to an image that the group skipped is on trial.
		earlier := g.status.EarlierGoodAMIs
		g.setLastGood(lo.Ternary(slices.Contains(earlier, current), current, lo.FindOrElse(earlier, "", sound)))
	case g.status.LastGoodAMI == "":
		g.setLastGood(lo.FindOrElse(ready, "", sound))
	}
}

// setLastGood remembers the image that it supersedes.
func (g *groupPlan) setLastGood(id string) {
	if id != g.status.LastGoodAMI {
		earlier := lo.Without(append([]string{g.status.LastGoodAMI}, g.status.EarlierGoodAMIs...), id, "")
		g.status.LastGoodAMI, g.status.EarlierGoodAMIs = id, lo.Slice(earlier, 0, keptImages)
	}
}
