package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// specDrifts are upstream's reasons for a node whose class has been edited.
var specDrifts = []string{"NodeClassDrift", "SubnetDrift", "SecurityGroupDrift", "CapacityReservationDrift", "PlacementGroupDrift"}

// Version is what a node runs or gets. A node that was launched before revisions has only a release, or an image's ID.
type Version struct {
	Release  string `json:"release"`
	Revision string `json:"revision,omitempty"`
}

func (v Version) String() string {
	if v.Revision == "" || v.Revision == v.Release {
		return v.Release
	}
	return fmt.Sprintf("%s (%s)", v.Release, v.Revision)
}

// Move is some nodes of one pool or node group that are to be replaced in the same way.
type Move struct {
	// Target is Kind/name.
	Target string  `json:"target"`
	Nodes  int     `json:"nodes"`
	From   Version `json:"from"`
	To     Version `json:"to"`
	// Changes names the fields of the class that differ, and the image if that does.
	Changes []string `json:"changes,omitempty"`
}

// NameOf is what a verb calls a release. An edit goes by its revision, since it may have the stable release's images.
func NameOf(r v1alpha1.Release) string {
	return lo.Ternary(len(r.Edits) > 0, cmp.Or(r.Revision, r.Name), r.Name)
}

func versionOf(r v1alpha1.Release) Version { return Version{Release: r.Name, Revision: r.Revision} }

func (c *Cluster) versionRunBy(claim *karpv1.NodeClaim, rollout *v1alpha1.Rollout) Version {
	name := claim.Annotations[apis.RevisionAnnotationKey]
	if stored := revision.Find(c.Revisions, name); stored != nil {
		return Version{Release: stored.Spec.Release, Revision: name}
	}
	return Version{Release: releaseWith(rollout, claim.Status.ImageID).Name, Revision: name}
}

// releaseWith returns the release that has an image. One that the rollout does not list is called by the image's ID.
func releaseWith(rollout *v1alpha1.Rollout, imageID string) v1alpha1.Release {
	releases := append([]v1alpha1.Release{lo.FromPtr(rollout.Stable)}, lo.FromSlicePtr(release.Known(rollout))...)
	for _, rejection := range rollout.Rejected {
		releases = append(releases, v1alpha1.Release{Name: rejection.Name, Images: release.RejectedImages(rejection)})
	}
	return lo.FindOrElse(releases, v1alpha1.Release{Name: imageID}, func(r v1alpha1.Release) bool { return ami.Has(r.Images, imageID) })
}

// moveOf says whether a node is to be replaced once its rollout has shifted, and with what.
func (c *Cluster) moveOf(claim *karpv1.NodeClaim, shift Shift) (Move, bool) {
	to := shift.targetOf(claim)
	if claim.Status.ImageID == "" || len(to.Images) == 0 {
		return Move{}, false
	}
	otherImage := !ami.Has(to.Images, claim.Status.ImageID)
	if !otherImage && !runsOtherSpec(claim, &shift.Rollout, to) {
		return Move{}, false
	}
	move := Move{Target: "NodePool/" + claim.Labels[karpv1.NodePoolLabelKey], Nodes: 1, From: c.versionRunBy(claim, &shift.Rollout), To: versionOf(to)}
	// A selector counts only for the images that it finds.
	move.Changes = lo.Without(changedFields(revision.Find(c.Revisions, move.From.Revision), revision.Find(c.Revisions, to.Revision)), "amiSelectorTerms")
	if len(move.Changes) == 0 && to.Revision != lo.FromPtr(shift.Rollout.Stable).Revision {
		move.Changes = lo.Without(to.Edits, "amiSelectorTerms")
	}
	if otherImage {
		move.Changes = slices.Insert(move.Changes, 0, "image")
	}
	return move, true
}

// runsOtherSpec leaves it to upstream's verdict whether a spec from before the stable one still matters.
func runsOtherSpec(claim *karpv1.NodeClaim, rollout *v1alpha1.Rollout, to v1alpha1.Release) bool {
	if to.SpecDigest == "" || claim.Annotations[apis.SpecDigestAnnotationKey] == to.SpecDigest {
		return false
	}
	drifted := is(claim, karpv1.ConditionTypeDrifted) && slices.Contains(specDrifts, condition(claim, karpv1.ConditionTypeDrifted).Reason)
	stable := lo.FromPtr(rollout.Stable).SpecDigest
	// A node that has no digest of the stable spec may be drifted only for the candidate's.
	drifted = drifted && release.TargetOf(rollout, claim).SpecDigest == to.SpecDigest
	return drifted || release.SpecOf(claim, rollout, stable, claim.Annotations[awsv1.AnnotationEC2NodeClassHash]) != to.SpecDigest
}

// nodeMoves counts the class's nodes that move in the same way together.
func (c *Cluster) nodeMoves(shift Shift) (moves []Move) {
	for _, claim := range c.NodeClaims {
		if deleting(claim) || lo.FromPtr(claim.Spec.NodeClassRef).Name != shift.Rollout.Name {
			continue
		}
		move, moving := c.moveOf(claim, shift)
		if i := slices.IndexFunc(moves, func(m Move) bool { return m.Target == move.Target && m.From == move.From && m.To == move.To }); i >= 0 {
			moves[i].Nodes++
		} else if moving {
			moves = append(moves, move)
		}
	}
	return moves
}

// movesUnderWay are those that the policies ask for as they stand.
func (c *Cluster) movesUnderWay() []Move {
	return lo.FlatMap(c.AMIPolicies, func(policy *v1alpha1.AMIPolicy, _ int) []Move {
		return lo.FlatMap(policy.Status.NodeClasses, func(rollout v1alpha1.Rollout, _ int) []Move { return c.nodeMoves(unshifted(rollout)) })
	})
}

// versions returns what a node of a governed class runs, and its move if it has one.
func (s subject) versions() (runs *Version, move *Move) {
	_, rollout := s.rolloutOf(lo.FromPtr(s.class).Name)
	if rollout == nil || s.claim.Status.ImageID == "" {
		return nil, nil
	}
	next, moving := s.moveOf(s.claim, unshifted(*rollout))
	return new(s.versionRunBy(s.claim, rollout)), lo.Ternary(moving, &next, nil)
}

// laterMove is nil unless a candidate that is not yet for this node would replace it.
func (s subject) laterMove() *Move {
	_, rollout := s.rolloutOf(lo.FromPtr(s.class).Name)
	if rollout == nil || rollout.Candidate == nil || leaving(s.claim) || versionOf(release.TargetOf(rollout, s.claim)) == versionOf(rollout.Candidate.Release) {
		return nil
	}
	move, moving := s.moveOf(s.claim, Shift{Rollout: *rollout, Stable: &rollout.Candidate.Release})
	return lo.Ternary(moving, &move, nil)
}

// describeMove puts a drift that the class causes in words, or is empty if no more is known than upstream's reason.
func (s subject) describeMove(reason string) string {
	_, move := s.versions()
	if move == nil || (reason != "AMIDrift" && !slices.Contains(specDrifts, reason)) {
		return ""
	}
	_, rollout := s.rolloutOf(s.class.Name)
	rolledBack := slices.ContainsFunc(rollout.Rejected, func(r v1alpha1.Rejection) bool {
		return (r.Name == move.From.Release && len(r.Edits) == 0 && r.Name != move.To.Release) || (r.Revision != "" && r.Revision == move.From.Revision)
	})
	switch fields := lo.Without(move.Changes, "image"); {
	case rolledBack && move.From.Release == move.To.Release:
		return fmt.Sprintf("it runs %s, which was rolled back. It returns to %s", move.From.Revision, move.To.Revision)
	case rolledBack:
		return fmt.Sprintf("it runs %s, which was rolled back. It returns to %s", move.From.Release, move.To.Release)
	case len(fields) > 0:
		return fmt.Sprintf("EC2NodeClass %s changed: %s", s.class.Name, strings.Join(move.Changes, ", "))
	case len(move.Changes) > 0:
		return fmt.Sprintf("it runs %s, and its pool now launches %s", move.From.Release, move.To.Release)
	default:
		return ""
	}
}
