// Package releaserouting has each NodePool launch, and drift to, the release that its AMIPolicy gives it.
//
// Upstream reads both from the class's status.amis. So a second copy of its cloud provider is shown
// a class with the pool's release there, and every other cause of drift works as it always does.
package releaserouting

import (
	"context"
	"errors"
	"fmt"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awscloudprovider "github.com/aws/karpenter-provider-aws/pkg/cloudprovider"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/amifamily"
)

// Decorate must wrap upstream's provider directly, since governed classes go to the one that newUpstream builds instead.
func Decorate(inner cloudprovider.CloudProvider, kubeClient client.Client, policies v1alpha1.Store[*v1alpha1.AMIPolicy],
	newUpstream func(client.Client) cloudprovider.CloudProvider,
) cloudprovider.CloudProvider {
	return &decorator{CloudProvider: inner, kubeClient: kubeClient, policies: policies, viewer: newUpstream(view{kubeClient})}
}

type decorator struct {
	cloudprovider.CloudProvider
	kubeClient client.Reader
	policies   v1alpha1.Store[*v1alpha1.AMIPolicy]
	viewer     cloudprovider.CloudProvider
}

func (d *decorator) Create(ctx context.Context, nodeClaim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	class, err := d.nodeClass(ctx, nodeClaim)
	if err != nil {
		return nil, err
	}
	if class == nil {
		return d.CloudProvider.Create(ctx, nodeClaim)
	}
	amis, governed, err := amifamily.Allowed(ctx, d.policies, class, nodeClaim.Labels[karpv1.NodePoolLabelKey])
	switch {
	case !governed || errors.Is(err, amifamily.ErrUnreadable):
		return d.CloudProvider.Create(ctx, nodeClaim)
	case err != nil:
		return nil, cloudprovider.NewCreateError(err, "AwaitingAMIPolicy", err.Error())
	}
	return d.viewer.Create(showing(ctx, class, amis), nodeClaim)
}

func (d *decorator) IsDrifted(ctx context.Context, nodeClaim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	class, err := d.nodeClass(ctx, nodeClaim)
	if err != nil {
		return "", err
	}
	if class == nil {
		return d.CloudProvider.IsDrifted(ctx, nodeClaim)
	}
	amis, governed, unknown := amifamily.Allowed(ctx, d.policies, class, nodeClaim.Labels[karpv1.NodePoolLabelKey])
	if governed && unknown == nil && len(amis) > 0 {
		return d.viewer.IsDrifted(showing(ctx, class, amis), nodeClaim)
	}
	reason, err := d.CloudProvider.IsDrifted(ctx, nodeClaim)
	if governed && reason == awscloudprovider.AMIDrift {
		// Nothing says what this node should run. It may be a canary, which status.amis never covers.
		return "", nil
	}
	return reason, err
}

// nodeClass returns nil if there is none, which is for upstream to report.
func (d *decorator) nodeClass(ctx context.Context, nodeClaim *karpv1.NodeClaim) (*awsv1.EC2NodeClass, error) {
	if nodeClaim.Spec.NodeClassRef == nil {
		return nil, nil
	}
	class := &awsv1.EC2NodeClass{}
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Spec.NodeClassRef.Name}, class); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("getting nodeclass, %w", err))
	}
	return class, nil
}

type shownKey struct{}

// showing has the view return this very version of the class, so that the images cannot meet a later spec.
func showing(ctx context.Context, class *awsv1.EC2NodeClass, amis []awsv1.AMI) context.Context {
	class.Status.AMIs = amis
	return context.WithValue(ctx, shownKey{}, class)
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
