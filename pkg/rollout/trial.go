package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// An image is on trial in a group from when the group launches it until one of its instances is a Ready Node.

const maxRejections = 50

// judgeTrial rejects an image on trial when one of its instances has had its time to join, in a roll or not.
func (g *groupPlan) judgeTrial() {
	if g.Managed != nil || !g.status.OnTrial() {
		return
	}
	if late, ok := lo.Find(g.members, func(m member) bool { return m.ImageID == g.status.CurrentAMI && g.late(m) }); ok {
		g.reject(late.ImageID, g.lateText(late))
	}
}

// late reports whether an instance has had joinTimeout, and is not a Ready Node.
func (g *groupPlan) late(m member) bool {
	inUse := m.State == nodegroup.StateInService || m.State.Launching()
	return inUse && m.ImageID != "" && !m.node.Ready && !g.now.Before(g.joinDeadline(m))
}

func (g *groupPlan) joinDeadline(m member) time.Time {
	return m.LaunchedAt.Add(g.plan.rules.joinTimeout)
}

func (g *groupPlan) lateText(m member) string {
	return fmt.Sprintf("instance %s of %s was not a Ready Node %s after its launch", m.ID, g.NodeGroupReference, g.plan.rules.joinTimeout)
}

func (g *groupPlan) awaitingNode(m member) *wait {
	s := report.Waiting(v1alpha1.NodeGroupAwaitingNode, "waiting for instance %s to become a Ready Node", m.ID)
	if m.ImageID != "" {
		s.Until = g.joinDeadline(m)
	}
	return s
}

func (g *groupPlan) reject(id, evidence string) {
	if id == g.status.LastGoodAMI || g.rejected(id) {
		return
	}
	rejections := append(g.plan.status.RejectedAMIs, v1alpha1.RejectedAMI{ID: id, Message: evidence, Time: kube.Stamp(g.now)})
	g.plan.status.RejectedAMIs = lo.Subset(rejections, -maxRejections, maxRejections)
}

// rejected reports whether an image has failed in one of the binding's groups, and has not worked in this one.
func (g *groupPlan) rejected(id string) bool {
	return id != g.status.LastGoodAMI && slices.ContainsFunc(g.plan.status.RejectedAMIs, func(r v1alpha1.RejectedAMI) bool { return r.ID == id })
}

func (g *groupPlan) rejection(id string) *wait {
	rejection, _ := lo.Find(g.plan.status.RejectedAMIs, func(r v1alpha1.RejectedAMI) bool { return r.ID == id })
	return report.Waiting(v1alpha1.NodeGroupImageRejected, "%s is not tried again, because %s; the group waits for another image", g.imageText(id), rejection.Message)
}

// whyTakeBack says why the group should not go on launching its present image.
func (g *groupPlan) whyTakeBack() string {
	current := g.status.CurrentAMI
	switch {
	case g.rejected(current):
		return "it does not join"
	case !g.status.OnTrial():
		return ""
	case !g.offered(current):
		return "EC2 no longer offers it"
	case g.asleep() != nil:
		return "the group is to sleep, and no Node has been Ready on it"
	case g.status.Failure != nil && g.status.Failure.Reason == v1alpha1.NodeGroupRollFailed && g.failedOn(current):
		return "its roll failed before a Node was Ready on it"
	}
	return ""
}

func (g *groupPlan) offered(id string) bool {
	_, ok := g.plan.observed.Images[id]
	return ok
}

// takeBack returns an Auto Scaling group to its last good image. It waits for no window, since it replaces nothing.
func (g *groupPlan) takeBack() *wait {
	good, why := g.status.LastGoodAMI, g.whyTakeBack()
	if g.Managed != nil || g.Err != nil || g.unsupportedSetup() != nil || good == "" || why == "" || !g.mayTakeBack() {
		return nil
	}
	if g.status.Change != nil {
		g.status.Change.TakenBack = true
	}
	if !g.offered(good) {
		return report.Waiting(v1alpha1.NodeGroupImageUnavailable, "%s should go, because %s, but EC2 no longer offers the last good image, %s; put a working AMI in launch template %s",
			g.status.CurrentAMI, why, good, g.templateName())
	}
	if waiting := g.requireSource(); waiting != nil {
		return waiting
	}
	g.do(Action{Kind: SetImage, Change: g.versionChange(good)})
	return report.Waiting(v1alpha1.NodeGroupReverting, "going back from %s to %s, because %s", g.imageText(g.status.CurrentAMI), good, why)
}

// mayTakeBack lets a binding that is leaving a group put right what it did there.
func (g *groupPlan) mayTakeBack() bool {
	if g.unclaimed != nil {
		return g.status.Engaged() && g.status.OnTrial()
	}
	return !g.spec.Paused && !g.spec.DryRun
}

// discardStrays replaces the instances that a scale-out started on a rejected image. They count as capacity and
// have no Node, so there is nothing to disrupt and no reason to wait for a window.
func (g *groupPlan) discardStrays() {
	if g.Managed != nil || g.spec.DryRun || !g.plan.rules.replaces || g.rejected(g.status.CurrentAMI) || len(g.Suspended(replacementProcesses()...)) > 0 {
		return
	}
	g.members = lo.Map(g.members, func(m member, _ int) member {
		if m.State == nodegroup.StateInService && !m.Protected && g.rejected(m.ImageID) && m.node.Name == "" && g.late(m) {
			g.do(Action{Kind: Discard, InstanceID: m.ID})
			m.State = nodegroup.StateTerminating
		}
		return m
	})
}

// fail holds further rolls to an image for a time that doubles with each failure in a row.
func (g *groupPlan) fail(id string, cause *wait) {
	const firstDelay, maxDoublings = 5 * time.Minute, 6
	if g.failedOn(id) {
		return
	}
	previous := lo.FromPtr(g.status.Failure)
	count := lo.Ternary(previous.AMI == id && previous.Reason != v1alpha1.NodeGroupAccessDenied, previous.Count, 0) + 1
	retryAt := cmp.Or(cause.Until, g.now.Add(firstDelay<<min(count-1, maxDoublings)))
	g.status.Failure = &v1alpha1.RollFailure{AMI: id, Reason: cause.Reason, Message: cause.Message, Count: count, RetryAt: kube.Stamp(retryAt)}
}

func (g *groupPlan) failedOn(id string) bool {
	failure := g.status.Failure
	return failure != nil && failure.AMI == id && g.now.Before(failure.RetryAt.Time)
}

func (g *groupPlan) backingOff() *wait {
	if !g.failedOn(g.goal) {
		return nil
	}
	failure := g.status.Failure
	return report.Waiting(failure.Reason, "%s; the next attempt is at %s, or when the spec is edited", failure.Message, words.Time(failure.RetryAt.Time)).EndingAt(failure.RetryAt.Time)
}
