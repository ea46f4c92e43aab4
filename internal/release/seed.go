package release

import (
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Seed returns the first state of a class that a policy has begun to govern. It starts from what the
// class runs, so that creating a policy changes no node. A new class starts from the stable release of
// a sibling that selects the same, so that it does not overtake the canary.
// There is no state yet for a class whose status.amis is behind its spec.
func Seed(class *awsv1.EC2NodeClass, selection v1alpha1.ImageSelection, siblings []v1alpha1.Rollout, now time.Time) (v1alpha1.Rollout, bool) {
	rollout := v1alpha1.Rollout{Name: class.Name, UID: class.UID}
	if len(class.Status.AMIs) > 0 {
		rollout.Selection, rollout.Stable = selection, new(newRelease(ami.FromAMIs(class.Status.AMIs), now))
		return rollout, ami.Resolved(class)
	}
	for _, sibling := range siblings {
		if sibling.Selection == selection && sibling.Stable != nil {
			rollout.Selection, rollout.Stable = selection, sibling.Stable.DeepCopy()
			rollout.Stable.Proven = false
			break
		}
	}
	return rollout, true
}
