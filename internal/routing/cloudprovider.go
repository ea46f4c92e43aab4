package routing

import (
	"context"
	"fmt"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awscloudprovider "github.com/aws/karpenter-provider-aws/pkg/cloudprovider"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// DecorateCloudProvider must wrap upstream's provider directly, since governed classes go to the one that newUpstream builds instead.
func (r *Router) DecorateCloudProvider(inner cloudprovider.CloudProvider, kubeClient client.Client, newUpstream func(client.Client) cloudprovider.CloudProvider) cloudprovider.CloudProvider {
	return &provider{CloudProvider: inner, Router: r, kubeClient: kubeClient, viewer: newUpstream(view{kubeClient}), admission: newAdmission()}
}

type provider struct {
	cloudprovider.CloudProvider
	*Router
	kubeClient client.Client
	viewer     cloudprovider.CloudProvider
	admission  *admission
}

func (d *provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	class, way, err := d.classOf(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		return nil, err
	}
	if !way.governed {
		return d.CloudProvider.Create(ctx, claim)
	}
	target, err := d.admit(ctx, class, way, claim)
	if err == nil {
		err = d.checkNotRejected(ctx, target)
	}
	if err != nil {
		return nil, cloudprovider.NewCreateError(err, "AwaitingAMIPolicy", err.Error())
	}
	if ctx, err = showing(ctx, class, target); err != nil {
		return nil, err
	}
	created, err := d.viewer.Create(ctx, claim)
	if err == nil {
		created.Annotations = lo.Assign(created.Annotations, revisionAnnotations(class, way, target))
	}
	return created, err
}

// checkNotRejected covers the moment between an annotation and the policy's answer, which a stopped controller prolongs.
func (d *provider) checkNotRejected(ctx context.Context, target v1alpha1.Release) error {
	if stored := d.revision(ctx, target.Revision); stored != nil && metav1.HasAnnotation(stored.ObjectMeta, apis.RejectedAnnotationKey) {
		return fmt.Errorf("waiting for the rejected NodeClassRevision %s to be rolled back", stored.Name)
	}
	return nil
}

func (d *provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	class, way, err := d.classOf(ctx, claim.Spec.NodeClassRef)
	if err != nil {
		return "", err
	}
	if way.rollout != nil {
		target := release.TargetOf(way.rollout, claim)
		if _, unknown := d.target(ctx, class, way, ""); unknown == nil && release.CheckNotBlocked(way.policy, target) == nil && len(target.Images) > 0 {
			if ctx, err = showing(ctx, class, target); err != nil {
				return "", err
			}
			return d.viewer.IsDrifted(ctx, claim)
		}
	}
	reason, err := d.CloudProvider.IsDrifted(ctx, claim)
	if way.governed && reason == awscloudprovider.AMIDrift {
		// Nothing says what this node should run. It may be a canary, which status.amis never covers.
		return "", nil
	}
	return reason, err
}

// classOf returns an ungoverned route if there is no such class, which is for upstream to report.
func (d *provider) classOf(ctx context.Context, ref *karpv1.NodeClassReference) (*awsv1.EC2NodeClass, route, error) {
	if ref == nil {
		return nil, route{}, nil
	}
	class := &awsv1.EC2NodeClass{}
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: ref.Name}, class); err != nil {
		return nil, route{}, client.IgnoreNotFound(fmt.Errorf("getting nodeclass, %w", err))
	}
	return class, d.routeOf(ctx, class), nil
}

type shownKey struct{}

// showing has the view return this very version of the class, so that the images cannot meet a later spec.
func showing(ctx context.Context, class *awsv1.EC2NodeClass, target v1alpha1.Release) (_ context.Context, err error) {
	class.Status.AMIs, err = ami.ToAMIs(target.Images)
	return context.WithValue(ctx, shownKey{}, class), err
}

type view struct{ client.Client }

func (v view) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	class, wanted := object.(*awsv1.EC2NodeClass)
	if shown, ok := ctx.Value(shownKey{}).(*awsv1.EC2NodeClass); ok && wanted && shown.Name == key.Name {
		shown.DeepCopyInto(class)
		return nil
	}
	return v.Client.Get(ctx, key, object, options...)
}
