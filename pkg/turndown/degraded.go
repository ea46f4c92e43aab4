package turndown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
)

// unhealthy is true of a managed node group that EKS has found fault with, or has yet to create.
func (g Group) unhealthy() bool {
	return g.Managed != nil && !g.Managed.Active() && !g.Managed.Updating()
}

// resizable passes the health issues that EKS updates through. Waiting for those to clear could keep a group up for good.
func (g Group) resizable() bool {
	return !g.unhealthy() || g.Managed.Updatable()
}

func (g Group) describeHealth() string {
	return fmt.Sprintf("%s is %s", g.NodeGroupReference, strings.Join(append([]string{g.Managed.Status}, g.Managed.Issues...), ", "))
}

// leaveUnhealthyGroupsUp takes them out of the targets, so that the rest can sleep. One that has begun to sleep carries on.
func (p *planner) leaveUnhealthyGroupsUp() {
	p.groups, p.leftUp = lo.FilterReject(p.groups, func(g Group, _ int) bool { return g.resizable() || p.saved(g) != nil })
	p.leftUp = slices.DeleteFunc(p.leftUp, func(g Group) bool { return g.Size.Desired == 0 })
}

func (p *planner) groupLeftUp() *wait {
	if len(p.leftUp) == 0 {
		return nil
	}
	return report.Waiting(ReasonUnfitGroup, "%s. It stays up while the rest sleeps; repair it in EKS, or deselect it", p.leftUp[0].describeHealth())
}

// unhealthyLastGroup keeps the controller and DNS on their nodes while their group might not launch others.
func unhealthyLastGroup(last []Group) *wait {
	g, found := lo.Find(last, Group.unhealthy)
	if !found {
		return nil
	}
	return report.Waiting(ReasonUnfitGroup, "%s. The last nodes stay up, because they might not come back; repair the group in EKS", g.describeHealth())
}
