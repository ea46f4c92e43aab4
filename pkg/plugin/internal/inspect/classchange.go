package inspect

import (
	"cmp"
	"fmt"
	"slices"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// classChange is what a proposal does to one class, which may be nothing.
type classChange struct {
	*Proposal
	live, edited *awsv1.EC2NodeClass
	// invalid says that the edited class does not render.
	invalid bool
	// images are what the edited selector finds. Unless exact, they only stand in for that.
	images []v1alpha1.Image
	exact  bool

	// The rest is set if a policy has a rollout for the class.
	policy   *v1alpha1.AMIPolicy
	rollout  *v1alpha1.Rollout
	staged   bool
	foreseen release.Foreseen
}

func (p *Proposal) changeTo(class *awsv1.EC2NodeClass, userData []UserDataDiff) *classChange {
	c := &classChange{Proposal: p, live: cmp.Or(named(p.before.NodeClasses, class.Name), class), edited: class}
	c.invalid = c.specEdited() && slices.ContainsFunc(userData, func(diff UserDataDiff) bool { return diff.NodeClass == class.Name && diff.Invalid != "" })
	if policy, governed := release.Governor(p.before.AMIPolicies, class); governed {
		c.policy, c.rollout = policy, release.RolloutOf(policy, class)
	}
	c.images, c.exact = c.findImages()
	if c.rollout == nil {
		return c
	}
	recorded := !slices.Contains(p.before.NotInstalled, KindRevision)
	c.staged, c.foreseen.Rollout = recorded && release.StagesEdits(c.policy.Spec, c.rollout.Stable), *c.rollout
	if !c.specEdited() {
		return c
	}
	version := cmp.Or(c.rollout.Selection.KubernetesVersion, p.before.KubernetesVersion())
	seen := release.Observation{
		Selection: ami.SelectionOf(class, version), SpecDigest: classspec.Digest(class.Spec), KubernetesVersion: version,
		Lookup: &ami.Lookup{Time: p.before.Now, Images: c.images}, Edit: release.Edit{Validated: true},
		History: lo.Ternary(recorded, &release.History{Revisions: c.revisions()}, nil),
	}
	if stable, found := p.before.storedSpec(lo.FromPtr(c.rollout.Stable).Revision); found {
		seen.Edit.Fields, seen.Edit.Harmless = classspec.Changes(stable, class.Spec), !classspec.MayReplaceNodes(stable, class.Spec)
	}
	c.foreseen = release.Foresee(*c.rollout, c.policy.Spec, seen, p.before.Now)
	return c
}

func (c *classChange) specEdited() bool {
	return !equality.Semantic.DeepEqual(c.live.Spec, c.edited.Spec)
}

func (c *classChange) revisions() []*v1alpha1.NodeClassRevision {
	return lo.Filter(c.before.Revisions, func(stored *v1alpha1.NodeClassRevision, _ int) bool { return stored.Spec.NodeClass == c.live.Name })
}

func (c *Cluster) storedSpec(revisionName string) (_ awsv1.EC2NodeClassSpec, found bool) {
	spec, err := classspec.Decode(lo.FromPtr(revision.Find(c.Revisions, revisionName)).Spec.NodeClassSpec)
	return spec, err == nil
}

func (c *classChange) urgent() bool {
	if c.rollout == nil {
		return false
	}
	_, urgent := apis.UrgentUntil(c.policy, c.before.Now)
	return urgent
}

// outcome is the release that the class ends on.
func (c *classChange) outcome() v1alpha1.Release {
	switch {
	case c.rollout == nil:
		return v1alpha1.Release{Name: ami.Name(c.images), Images: c.images}
	case c.foreseen.Staged:
		return c.foreseen.Rollout.Candidate.Release
	default:
		return lo.FromPtr(c.foreseen.Rollout.Stable)
	}
}

// targetOf leaves a node in the stage of a release that the edit does not displace.
func (c *classChange) targetOf(claim *karpv1.NodeClaim) v1alpha1.Release {
	if c.rollout == nil || c.foreseen.Staged {
		return c.outcome()
	}
	return release.TargetOf(&c.foreseen.Rollout, claim)
}

func (c *classChange) specOf(target v1alpha1.Release) (_ awsv1.EC2NodeClassSpec, known bool) {
	if !c.staged || target.SpecDigest == classspec.Digest(c.edited.Spec) {
		return c.edited.Spec, true
	}
	return c.before.storedSpec(target.Revision)
}

// specRunBy is the spec that a node is held to now.
func (c *classChange) specRunBy(claim *karpv1.NodeClaim) awsv1.EC2NodeClassSpec {
	if c.staged {
		if spec, found := c.before.storedSpec(release.TargetOf(c.rollout, claim).Revision); found {
			return spec
		}
	}
	return c.live.Spec
}

// addTo adds what is said of the class as a whole.
func (c *classChange) addTo(impact *Impact) {
	unknown := func(reason, format string, args ...any) {
		impact.Unknown = append(impact.Unknown, Finding{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	if was, _ := release.Governor(c.before.AMIPolicies, c.live); was != nil && was != c.policy {
		unknown("PolicyChanged", "what EC2NodeClass %s launches once AMIPolicy %s no longer governs it. Any release or edit that the policy keeps back may then reach every node", c.live.Name, was.Name)
	}
	if !c.specEdited() {
		return
	}
	unknown("Validation", "whether AWS accepts the new spec, such as its role and what its selectors find, and whether nodes join with it")
	if c.rollout != nil {
		impact.Rollouts = append(impact.Rollouts, c.describeRollout())
		impact.Holds = append(impact.Holds, c.stageHolds()...)
	}
	c.addGroups(impact)
}

// addGroups is for the node groups that follow the class's images.
func (c *classChange) addGroups(impact *Impact) {
	rollout := lo.FromPtrOr(c.rollout, v1alpha1.Rollout{Name: c.live.Name, Stable: &v1alpha1.Release{Images: ami.FromAMIs(c.live.Status.AMIs)}})
	if c.rollout == nil {
		rollout.Stable.Name = ami.Name(rollout.Stable.Images)
	}
	to := c.outcome()
	if len(to.Images) == 0 || ami.Same(to.Images, lo.FromPtr(rollout.Stable).Images) {
		return
	}
	var f Forecast
	// Only a release with dates can be known to be a step back.
	holds := c.after.forecastGroups(&f, Shift{Rollout: rollout, Stable: &to, Advances: to.Images[0].Created == nil})
	if len(f.Moves) > 0 && to.Name == unknownImage {
		impact.Unknown = append(impact.Unknown, Finding{Reason: "NodeGroups", Message: "whether the node groups are rolled: they are if the selector finds other images"})
	}
	impact.NodeGroups, impact.Notes = append(impact.NodeGroups, f.Moves...), append(impact.Notes, f.Stuck...)
	impact.Holds = append(impact.Holds, lo.Reject(holds, func(hold Finding, _ int) bool { return c.urgent() && yieldsToUrgency(hold) })...)
}
