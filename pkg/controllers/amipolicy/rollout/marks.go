package rollout

import (
	"context"
	"fmt"
	"maps"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

// mark writes on a class what must be known when its policy is gone or cannot be read. It returns when to look again, or zero.
func (c *Controller) mark(ctx context.Context, class *awsv1.EC2NodeClass, w *world) (time.Time, error) {
	marked := class.DeepCopy()
	var handBackAt time.Time
	if policy, governed := release.Governor(w.policies, class); governed {
		governance.SetGovernor(marked, v1alpha1.AMIPolicyKind, policy.Name)
		if len(release.Selecting(w.policies, class)) > 1 {
			governance.KeepSeniority(marked, v1alpha1.AMIPolicyKind, policy.CreationTimestamp.Time)
		}
		markStable(marked, policy, release.RolloutOf(policy, class), w.revisions[class.Name])
	} else {
		governance.MarkMissing(marked, v1alpha1.AMIPolicyKind, w.now)
		if until, kept := governance.KeptUntil(marked, v1alpha1.AMIPolicyKind, w.now); kept {
			handBackAt = until
			c.Recorder.Publish(policyMissingEvent(marked, until))
		} else {
			delete(marked.Annotations, apis.StableRevisionAnnotationKey)
			delete(marked.Annotations, apis.SpecDigestAnnotationKey)
		}
	}
	if maps.Equal(class.Annotations, marked.Annotations) {
		return handBackAt, nil
	}
	if err := c.Client.Patch(ctx, marked, client.MergeFromWithOptions(class, client.MergeFromWithOptimisticLock{})); !settled(err) {
		return handBackAt, fmt.Errorf("marking nodeclass %s, %w", class.Name, err)
	}
	return handBackAt, nil
}

// markStable names no revision until it exists.
func markStable(class *awsv1.EC2NodeClass, policy *v1alpha1.AMIPolicy, rollout *v1alpha1.Rollout, revisions []*v1alpha1.NodeClassRevision) {
	if rollout != nil && !release.StagesEdits(policy.Spec, rollout.Stable) {
		delete(class.Annotations, apis.SpecDigestAnnotationKey)
	}
	switch {
	case rollout == nil:
	case rollout.Stable == nil:
		delete(class.Annotations, apis.StableRevisionAnnotationKey)
	case revision.Find(revisions, rollout.Stable.Revision) != nil:
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, apis.StableRevisionAnnotationKey, rollout.Stable.Revision)
		if release.StagesEdits(policy.Spec, rollout.Stable) {
			class.Annotations[apis.SpecDigestAnnotationKey] = rollout.Stable.SpecDigest
		}
	}
}
