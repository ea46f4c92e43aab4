package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

const (
	// readBackTime is how long AWS's reads may lag behind a write.
	readBackTime  = time.Minute
	maxReversions = 3
	// keptImages is how many of the latest images keep a launch template version, for a rollback by hand.
	keptImages = 3
)

// noteChange compares what the group launches with what the binding last gave it.
func (g *groupPlan) noteChange() {
	change, current := g.status.Change, g.status.CurrentAMI
	switch {
	case g.Managed != nil && g.Managed.Updating():
	case change != nil && change.AMI == current:
		change.Seen, change.TakenBack = true, change.TakenBack && g.whyTakeBack() != ""
	case g.arrivedUnproven():
		g.status.Change = &v1alpha1.ImageChange{AMI: current, Seen: true}
	case change == nil:
	case change.TakenBack:
		g.status.Change = nil
	case change.Seen || (change.WrittenAt != nil && g.now.Sub(change.WrittenAt.Time) > readBackTime):
		g.status.Change = &v1alpha1.ImageChange{AMI: change.AMI, Reversions: change.Reversions + 1}
	}
}

// arrivedUnproven reports whether the wanted image came by other means, such as a shared template. It gets a trial too.
func (g *groupPlan) arrivedUnproven() bool {
	return g.status.CurrentAMI == g.status.WantedAMI && differ(g.status.CurrentAMI, g.status.LastGoodAMI)
}

// beginChange records that the group is about to be given its goal.
func (g *groupPlan) beginChange() {
	// A group that has had no Ready Node returns to the image that its owner gave it, and never to one of the binding's.
	if g.status.LastGoodAMI == "" && g.status.Change == nil {
		g.setLastGood(g.status.CurrentAMI)
	}
	if lo.FromPtr(g.status.Change).AMI != g.goal {
		g.status.Change = &v1alpha1.ImageChange{AMI: g.goal}
	}
}

func (g *groupPlan) contested() *wait {
	if change := lo.FromPtr(g.status.Change); change.AMI == g.goal && g.goal != g.status.CurrentAMI && change.Reversions >= maxReversions {
		return report.Waiting(v1alpha1.NodeGroupImageContested, "something else has replaced %s %d times, now with %s; "+
			"make it leave the image alone (Terraform: ignore_changes), then edit the binding's spec to try again", g.goal, change.Reversions, cmp.Or(g.status.CurrentAMI, "another release"))
	}
	return nil
}

// syncTemplate makes an Auto Scaling group launch its goal.
func (g *groupPlan) syncTemplate() *wait {
	updating := report.Waiting(v1alpha1.NodeGroupUpdatingImage, "changing the image in launch template %s from %s to %s", g.templateName(), g.status.CurrentAMI, g.imageText(g.goal))
	if change := lo.FromPtr(g.status.Change); change.AMI == g.goal && change.WrittenAt != nil {
		return updating
	}
	if g.spec.DryRun {
		return cmp.Or(g.templateIsOurs(), g.dryRun())
	}
	if waiting := firstOf(g.templateWindow, g.otherRefresh, g.templateIsOurs); waiting != nil {
		return waiting
	}
	g.beginChange()
	g.do(Action{Kind: SetImage, Change: g.versionChange(g.goal)})
	return updating
}

// templateWindow does not hold a group that launches a recalled image.
func (g *groupPlan) templateWindow() *wait {
	if g.plan.source.recalled.Has(g.status.CurrentAMI) {
		return nil
	}
	if g.spec.UpdateLaunchTemplate == v1alpha1.TemplateUpdateInWindow {
		return firstOf(g.window, g.sleepsTooSoon)
	}
	return g.sleepsTooSoon()
}

// versionChange prefers a version that exists, so that retries, restarts and reverts create none.
func (g *groupPlan) versionChange(imageID string) nodegroup.VersionChange {
	change := nodegroup.VersionChange{Source: g.Template, ImageID: imageID, Newest: max(g.Template.Number, lo.FirstOrEmpty(g.Versions).Number)}
	existing, ok := lo.Find(g.Versions, func(v nodegroup.TemplateVersion) bool { return v.ImageID == imageID && v.Digest == g.Template.Digest })
	switch {
	case g.Template.ImageID == imageID:
		change.Existing = g.Template.Number
	case ok && (g.Launch.Template.Version != nodegroup.VersionLatest || existing.Number == change.Newest):
		change.Existing = existing.Number
	}
	return change
}

// requireSource reads the template's versions, and waits if $Latest or $Default has moved on from the one that would be
// copied. The copy would undo that edit.
func (g *groupPlan) requireSource() *wait {
	if waiting := g.require(Need{Lookup: LookupVersions}); waiting != nil {
		return waiting
	}
	version := g.Launch.Template.Version
	if slices.ContainsFunc(g.Versions, func(v nodegroup.TemplateVersion) bool {
		return (version == nodegroup.VersionLatest && v.Number > g.Template.Number) ||
			(version == nodegroup.VersionDefault && v.Default && v.Number != g.Template.Number)
	}) {
		return report.Waiting(v1alpha1.NodeGroupUpdatingImage, "%s of launch template %s has just moved, and is read again", version, g.templateName())
	}
	return nil
}

// templateIsOurs makes sure that the change reaches no group that is not ready for the same one. Any new version moves
// $Latest, whichever version this group uses.
func (g *groupPlan) templateIsOurs() *wait {
	if waiting := g.requireSource(); waiting != nil {
		return waiting
	}
	moves := map[string]bool{
		nodegroup.VersionLatest:  g.versionChange(g.goal).Existing == 0,
		nodegroup.VersionDefault: g.Launch.Template.Version == nodegroup.VersionDefault,
	}
	for _, neighbour := range g.Neighbours {
		for _, ref := range neighbour.Launch.Templates() {
			if ref.SameTemplate(g.Launch.Template) && moves[ref.Version] && !g.movesWith(g.plan.group(neighbour.NodeGroupReference)) {
				return report.Waiting(v1alpha1.NodeGroupSharedLaunchTemplate, "%s uses %s of launch template %s and would get the image too, which this binding cannot give it now; "+
					"point that group at a numbered version, or give it a template of its own", neighbour.NodeGroupReference, ref.Version, g.templateName())
			}
		}
	}
	return nil
}

func (g *groupPlan) movesWith(other *groupPlan) bool {
	return other != nil && other.goal == g.goal && other.Template.Number == g.Template.Number &&
		firstOf(other.blocked, other.backingOff, other.contested, other.templateWindow) == nil
}

// prune deletes the versions that the binding made and nobody needs, once for each change that has proved good.
func (g *groupPlan) prune() *wait {
	change := g.status.Change
	if change == nil || change.Pruned || g.imageFromEKS() || g.spec.DryRun || g.status.LastGoodAMI != g.status.CurrentAMI {
		return nil
	}
	if waiting := g.require(Need{Lookup: LookupVersions}); waiting != nil {
		return waiting
	}
	if unused := g.unusedVersions(); len(unused) > 0 {
		g.do(Action{Kind: PruneVersions, Versions: unused})
	} else {
		change.Pruned = true
	}
	return nil
}

func (g *groupPlan) unusedVersions() []int64 {
	var used []string
	for _, user := range append(slices.Clone(g.Neighbours), g.Group.Group) {
		refs := append(user.Launch.Templates(), lo.Map(user.Instances, func(i nodegroup.Instance, _ int) nodegroup.TemplateReference { return i.Template })...)
		used = append(used, lo.FilterMap(refs, func(r nodegroup.TemplateReference, _ int) (string, bool) {
			return r.Version, r.SameTemplate(g.Launch.Template)
		})...)
	}
	newestOfEachImage := lo.UniqBy(g.Versions, func(v nodegroup.TemplateVersion) string { return v.ImageID })
	working := lo.Reject(newestOfEachImage, func(v nodegroup.TemplateVersion, _ int) bool { return g.rejected(v.ImageID) })
	for i, v := range working {
		if i < keptImages || g.plan.isLastGood(v.ImageID) {
			used = append(used, strconv.FormatInt(v.Number, 10))
		}
	}
	// Deleting the newest version would move $Latest.
	return lo.FilterMap(g.Versions, func(v nodegroup.TemplateVersion, i int) (int64, bool) {
		return v.Number, v.Ours && i > 0 && !v.Default && v.Number != g.Template.Number && !slices.Contains(used, strconv.FormatInt(v.Number, 10))
	})
}

// isLastGood reports whether any group of any binding would return to an image.
func (p *Plan) isLastGood(imageID string) bool {
	return slices.ContainsFunc(p.observed.Bindings, func(b *v1alpha1.NodeGroupBinding) bool {
		return slices.ContainsFunc(b.Status.Groups, func(s v1alpha1.NodeGroupStatus) bool { return s.LastGoodAMI == imageID })
	})
}

// dryRun lists the steps from here to the goal, and what they would wait for.
func (g *groupPlan) dryRun() *wait {
	note := func(format string, args ...any) { g.status.Plan = append(g.status.Plan, fmt.Sprintf(format, args...)) }
	if g.goal != g.status.CurrentAMI && !g.imageFromEKS() {
		if existing := g.versionChange(g.goal).Existing; existing != 0 {
			note("use version %d of launch template %s, which has %s", existing, g.templateName(), g.imageText(g.goal))
		} else {
			note("create a version of launch template %s from version %d, with %s", g.templateName(), g.Template.Number, g.imageText(g.goal))
		}
	}
	outdated := len(g.outdated())
	switch {
	case !g.plan.rules.replaces:
	case g.Managed != nil:
		note("have EKS update the group to %s, replacing %s", cmp.Or(g.ReleaseVersion, "that version"), words.Count(outdated, "instance"))
	case outdated > 0:
		note("replace %s, %d at a time", words.Count(outdated, "instance"), max(1, g.surge()))
	}
	if waiting := firstOf(g.mayRoll, g.awaitHealthy, g.drainable); waiting != nil && outdated > 0 {
		note("wait (%s): %s", waiting.Reason, waiting.Message)
	}
	return report.Waiting(v1alpha1.NodeGroupDryRun, "dry run: would %s", lo.FirstOr(g.status.Plan, "change nothing"))
}
