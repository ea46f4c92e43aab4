// Package routing has each NodePool launch, and drift to, the revision that its AMIPolicy gives it.
//
// Upstream reads both from the EC2NodeClass. So a second copy of its cloud provider is shown a class
// that holds the revision, and every other cause of drift works as it always does.
package routing

import (
	"context"
	"errors"
	"fmt"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

// ErrUnreadable says that a class is marked as governed, and the policies cannot be read.
var ErrUnreadable = errors.New("its AMIPolicy cannot be read")

// Router says what each class and NodeClaim should run. It reads only what has been saved.
type Router struct {
	// Specs must be filled in for staged edits.
	Specs Specs

	policies v1alpha1.Store[*v1alpha1.AMIPolicy]
	// revisions is nil for a router that keeps no history.
	revisions v1alpha1.Store[*v1alpha1.NodeClassRevision]
	// answered holds, by UID, the selection that a governed class's status.amis was last known to answer.
	answered *cache.Cache
}

// NewRouter returns a router. The revisions may be nil.
func NewRouter(policies v1alpha1.Store[*v1alpha1.AMIPolicy], revisions v1alpha1.Store[*v1alpha1.NodeClassRevision]) *Router {
	return &Router{policies: policies, revisions: revisions, answered: cache.New(time.Hour, time.Hour)}
}

// route is who decides for a class.
type route struct {
	// governed is false for a class that is upstream's alone.
	governed bool
	// policy is nil while it is gone or cannot be read, and rollout also while it has yet to answer.
	policy  *v1alpha1.AMIPolicy
	rollout *v1alpha1.Rollout
	// unreadable is why the policies cannot be read.
	unreadable error
	// keptSpec is the digest of the stable spec that a class with staged edits is marked with. It counts while there is no rollout.
	keptSpec string
}

// staged reports whether the class launches the specs of its revisions, in place of its own.
func (way route) staged() bool {
	if way.rollout == nil {
		return way.governed && way.keptSpec != ""
	}
	return release.StagesEdits(way.policy.Spec, way.rollout.Stable)
}

func (r *Router) routeOf(ctx context.Context, class *awsv1.EC2NodeClass) route {
	policies, err := r.policies.List(ctx)
	// The mark outlasts a policy by ten minutes.
	_, marked := governance.Governor(class, v1alpha1.AMIPolicyKind)
	way := route{governed: marked, keptSpec: class.Annotations[apis.SpecDigestAnnotationKey]}
	if err != nil {
		way.unreadable = fmt.Errorf("holding EC2NodeClass %s because %w, %w", class.Name, ErrUnreadable, err)
	} else if policy, governed := release.Governor(policies, class); governed {
		way.governed, way.policy, way.rollout = true, policy, release.RolloutOf(policy, class)
	}
	return way
}

// Allowed returns the images that a pool of a class may launch. With no pool, they are the stable release.
func (r *Router) Allowed(ctx context.Context, class *awsv1.EC2NodeClass, nodePool string) (amis []awsv1.AMI, governed bool, err error) {
	way := r.routeOf(ctx, class)
	switch {
	case !way.governed:
		return nil, false, nil
	case way.unreadable != nil:
		return nil, true, way.unreadable
	}
	target, err := r.target(ctx, class, way, nodePool)
	if err != nil {
		return nil, true, err
	}
	amis, err = ami.ToAMIs(target.Images)
	return amis, true, err
}

// target returns what a pool of a governed class launches. It has no images while no release is usable.
func (r *Router) target(ctx context.Context, class *awsv1.EC2NodeClass, way route, nodePool string) (v1alpha1.Release, error) {
	if way.rollout == nil {
		return r.keptStable(ctx, class, way)
	}
	target, err := release.Target(way.policy, way.rollout, class, nodePool)
	if err == nil {
		r.answered.SetDefault(string(class.UID), ami.SelectionOf(class, ""))
	}
	return target, err
}

// stableOf is target for a class whose edits are staged, even while it may not launch.
func (r *Router) stableOf(ctx context.Context, class *awsv1.EC2NodeClass, way route) (v1alpha1.Release, error) {
	if way.rollout != nil {
		return *way.rollout.Stable, nil
	}
	return r.keptStable(ctx, class, way)
}

// keptStable returns the stable release of a class whose policy is gone, cannot be read, or has yet to answer.
func (r *Router) keptStable(ctx context.Context, class *awsv1.EC2NodeClass, way route) (v1alpha1.Release, error) {
	stable, found := v1alpha1.Release{Images: ami.FromAMIs(class.Status.AMIs)}, r.stillAnswers(class)
	if way.staged() {
		stable.Revision, stable.SpecDigest = class.Annotations[apis.StableRevisionAnnotationKey], way.keptSpec
	}
	if !found {
		stable, found = r.storedStable(ctx, class, way)
	}
	switch {
	case found && way.policy != nil:
		return stable, release.CheckNotBlocked(way.policy, stable)
	case found:
		r.answered.SetDefault(string(class.UID), ami.SelectionOf(class, ""))
		return stable, nil
	case way.unreadable != nil:
		return stable, way.unreadable
	case len(class.Status.AMIs) > 0:
		// The selector has been edited, and nothing says what it should find.
		return stable, release.ErrNoBaseline
	case way.policy != nil:
		return stable, release.ErrAwaitingLookup(way.policy, class)
	default:
		return stable, fmt.Errorf("waiting for the AMIPolicy or the revisions of EC2NodeClass %s to be restored; to hand it back now, remove its annotation %s",
			class.Name, apis.GovernedByAnnotationKey)
	}
}

// stillAnswers is false if the selector may have been edited: the old images could then be of another family.
func (r *Router) stillAnswers(class *awsv1.EC2NodeClass) bool {
	selection, known := r.answered.Get(string(class.UID))
	return ami.Resolved(class) || (known && selection == ami.SelectionOf(class, "") && len(class.Status.AMIs) > 0)
}

func (r *Router) storedStable(ctx context.Context, class *awsv1.EC2NodeClass, way route) (v1alpha1.Release, bool) {
	stored := r.revision(ctx, class.Annotations[apis.StableRevisionAnnotationKey])
	if stored == nil || stored.Spec.NodeClass != class.Name {
		return v1alpha1.Release{}, false
	}
	return revision.ReleaseOf(stored), way.staged() || lo.FromPtr(stored.Spec.Progress.Class).Selection.Terms == ami.SelectionOf(class, "").Terms
}

// revision returns nil if there is none of that name, or if that cannot be known.
func (r *Router) revision(ctx context.Context, name string) *v1alpha1.NodeClassRevision {
	if r.revisions == nil || name == "" {
		return nil
	}
	stored, err := r.revisions.Get(ctx, name)
	return lo.Ternary(err == nil, stored, nil)
}
