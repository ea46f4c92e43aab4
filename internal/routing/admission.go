package routing

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// admission hands out the places of a stage of nodes, one launch at a time.
type admission struct {
	sync.Mutex
	// admitted holds, by name, the claims that have a place, until the cache is sure to show it.
	admitted *cache.Cache
}

func newAdmission() *admission { return &admission{admitted: cache.New(time.Minute, time.Minute)} }

// admit returns what a claim is to be launched from. A candidate is recorded on the claim first, so that its place
// is still taken after a restart, and so that a launch that fails is known to be the candidate's.
func (d *provider) admit(ctx context.Context, class *awsv1.EC2NodeClass, way route, claim *karpv1.NodeClaim) (v1alpha1.Release, error) {
	stable, err := d.target(ctx, class, way, "")
	if err != nil || way.rollout == nil {
		return stable, err
	}
	gets, err := d.takePlace(ctx, class, way, claim)
	if err != nil {
		return stable, err
	}
	target := stable
	if gets {
		target = way.rollout.Candidate.Release
		err = release.CheckNotBlocked(way.policy, target)
	}
	if err == nil && (gets || metav1.HasAnnotation(claim.ObjectMeta, apis.RevisionAnnotationKey)) {
		err = d.record(ctx, claim, revisionAnnotations(class, way, target))
	}
	return target, err
}

func (d *provider) takePlace(ctx context.Context, class *awsv1.EC2NodeClass, way route, claim *karpv1.NodeClaim) (bool, error) {
	if candidate := way.rollout.Candidate; candidate == nil || candidate.Canaries == nil {
		return release.LaunchesCandidate(way.rollout, claim, nil), nil
	}
	suits := d.suits(ctx, class, way, claim)
	d.admission.Lock()
	defer d.admission.Unlock()
	list := &karpv1.NodeClaimList{}
	if err := d.kubeClient.List(ctx, list, nodeclaimutils.ForNodeClass(class), client.UnsafeDisableDeepCopy); err != nil {
		return false, fmt.Errorf("listing nodeclaims, %w", err)
	}
	others := lo.Map(lo.ToSlicePtr(list.Items), func(other *karpv1.NodeClaim, _ int) *karpv1.NodeClaim {
		cached, _ := d.admission.admitted.Get(other.Name)
		if annotations, ok := cached.(map[string]string); ok {
			other.Annotations = lo.Assign(other.Annotations, annotations)
		}
		return other
	})
	if !suits || !release.LaunchesCandidate(way.rollout, claim, others) {
		d.admission.admitted.Delete(claim.Name)
		return false, nil
	}
	d.admission.admitted.SetDefault(claim.Name, revisionAnnotations(class, way, way.rollout.Candidate.Release))
	return true, nil
}

func (d *provider) record(ctx context.Context, claim *karpv1.NodeClaim, annotations map[string]string) error {
	recorded := claim.DeepCopy()
	recorded.Annotations = lo.Assign(claim.Annotations, annotations)
	if maps.Equal(claim.Annotations, recorded.Annotations) {
		return nil
	}
	if err := d.kubeClient.Patch(ctx, recorded, client.MergeFrom(claim)); err != nil {
		return fmt.Errorf("recording the revision on nodeclaim %s, %w", claim.Name, err)
	}
	return nil
}

// revisionAnnotations name what is launched. Unless edits are staged, that has the class's spec, which is ahead of
// the policy's status just after an edit.
func revisionAnnotations(class *awsv1.EC2NodeClass, way route, target v1alpha1.Release) map[string]string {
	digest := target.SpecDigest
	if !way.staged() {
		digest = classspec.Digest(class.Spec)
	}
	return map[string]string{apis.SpecDigestAnnotationKey: digest, apis.RevisionAnnotationKey: revision.Name(class.Name, ami.IDs(target.Images), digest)}
}
