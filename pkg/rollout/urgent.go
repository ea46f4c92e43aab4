package rollout

import (
	"slices"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// urgent reports whether the group is moving to the stable release of an AMIPolicy that has lifted windows and freezes.
// A drift request alone is never urgent.
func (g *groupPlan) urgent() bool {
	target, roll := g.goal, g.status.Roll
	if roll != nil {
		target = roll.AMI
	}
	if g.plan.source.urgentUntil.IsZero() || !slices.ContainsFunc(g.plan.source.amis, func(ami awsv1.AMI) bool { return ami.ID == target }) {
		return false
	}
	outdated := g.outdated()
	finishing := roll != nil && len(outdated) == 0
	return finishing || g.status.CurrentAMI != target || slices.ContainsFunc(outdated, g.onOtherImage)
}

func (g *groupPlan) onOtherImage(m member) bool { return m.ImageID != g.goal }

// outsideWindow reports whether only urgency lets the group change now.
func (g *groupPlan) outsideWindow() bool {
	return g.urgent() && !g.plan.rules.calendar.At(g.now).Open
}

// explainUrgency says why a group is changing while maintenance is closed.
func (g *groupPlan) explainUrgency() {
	g.status.UrgentUntil = nil
	changing := g.status.Roll != nil ||
		(g.status.Reason == v1alpha1.NodeGroupUpdatingImage && g.spec.UpdateLaunchTemplate == v1alpha1.TemplateUpdateInWindow)
	if changing && g.outsideWindow() {
		source := g.plan.source
		g.status.UrgentUntil = new(kube.Stamp(source.urgentUntil))
		g.status.Message += "; this is outside the maintenance window, because AMIPolicy " + source.policy + " is urgent until " + words.Time(source.urgentUntil)
	}
}
