package routing

import (
	"context"
	"fmt"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// DecorateCloudProvider must wrap upstream's provider directly, since governed classes go to the one that newUpstream builds instead.
func (r *Router) DecorateCloudProvider(inner cloudprovider.CloudProvider, kubeClient client.Client, newUpstream func(client.Client) cloudprovider.CloudProvider) cloudprovider.CloudProvider {
	return &provider{CloudProvider: inner, Router: r, kubeClient: kubeClient, viewer: newUpstream(view{Client: kubeClient, router: r}), admission: newAdmission()}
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
	var shown *awsv1.EC2NodeClass
	if err == nil {
		shown, err = d.classAs(ctx, class, way, target)
	}
	if err != nil {
		return nil, cloudprovider.NewCreateError(err, "AwaitingAMIPolicy", err.Error())
	}
	created, err := d.viewer.Create(showing(ctx, shown), claim)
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

func (d *provider) Get(ctx context.Context, providerID string) (*karpv1.NodeClaim, error) {
	return d.viewer.Get(ctx, providerID)
}

func (d *provider) List(ctx context.Context) ([]*karpv1.NodeClaim, error) {
	return d.viewer.List(ctx)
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
