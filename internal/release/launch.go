package release

import (
	"errors"
	"fmt"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// ErrNoBaseline says that a policy cannot take a class over until upstream has brought its status.amis up to its spec.
var ErrNoBaseline = errors.New("status.amis does not answer the present spec yet")

// Launchable returns the images that a pool of a governed class launches and drifts to. With no pool, they are the stable release.
// It is an error while the policy's status has yet to answer an edit that rules those images out.
func Launchable(policy *v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass, nodePool string) ([]awsv1.AMI, error) {
	var images []v1alpha1.Image
	switch rollout := RolloutOf(policy, class); {
	case rollout != nil && rollout.Selection.Terms == ami.SelectionOf(class, "").Terms:
		images = imagesFor(rollout, nodePool)
	case rollout != nil || len(class.Status.AMIs) == 0:
		return nil, fmt.Errorf("waiting for AMIPolicy %s to look up the amiSelectorTerms of EC2NodeClass %s", policy.Name, class.Name)
	case !ami.Resolved(class):
		return nil, ErrNoBaseline
	default:
		images = ami.FromAMIs(class.Status.AMIs)
	}
	if ami.AnyMatches(policy.Spec.Blocked, images) {
		return nil, fmt.Errorf("waiting for AMIPolicy %s to roll back the blocked release %s", policy.Name, ami.Name(images))
	}
	return ami.ToAMIs(images)
}

// Rerouted returns the classes for which Launchable may differ between two versions of a policy. Either may be nil.
func Rerouted(before, after *v1alpha1.AMIPolicy) []string {
	was, is := routes(before), routes(after)
	return lo.Filter(lo.UniqKeys(was, is), func(class string, _ int) bool { return !equality.Semantic.DeepEqual(was[class], is[class]) })
}

type route struct {
	Generation        int64
	Selection         v1alpha1.ImageSelection
	Stable, Candidate []v1alpha1.Image
	NodePools         []string
}

func routes(policy *v1alpha1.AMIPolicy) map[string]*route {
	return lo.SliceToMap(lo.FromPtr(policy).Status.NodeClasses, func(rollout v1alpha1.Rollout) (string, *route) {
		candidate := lo.FromPtr(rollout.Candidate)
		return rollout.Name, &route{policy.Generation, rollout.Selection, imagesOf(rollout.Stable), candidate.Images, candidate.NodePools}
	})
}

// Fallback returns the release that would be stable if these patterns were blocked, or nil if nothing could launch.
func Fallback(rollout v1alpha1.Rollout, blocked []v1alpha1.ImagePattern) *v1alpha1.Release {
	p := newPlanner(rollout, NewRules(v1alpha1.AMIPolicySpec{Blocked: blocked}), Observation{}, time.Time{})
	p.replaceUnusableStable()
	return p.Stable
}
