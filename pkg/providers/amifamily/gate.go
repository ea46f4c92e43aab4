package amifamily

import (
	"context"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awsamifamily "github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/routing"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// These are the names of the first release, for the programs that use them. The code is in internal/routing.

// ErrUnreadable says that a class is marked as governed, and the policies cannot be read.
var ErrUnreadable = routing.ErrUnreadable

// Allowed returns the images that a policy lets a pool of a class launch. With no pool, they are the stable release.
func Allowed(ctx context.Context, store v1alpha1.Store[*v1alpha1.AMIPolicy], class *awsv1.EC2NodeClass, nodePool string) (amis []awsv1.AMI, governed bool, err error) {
	return routing.NewRouter(store, nil).Allowed(ctx, class, nodePool)
}

// Decorate makes the status.amis of a governed class its stable release.
func Decorate(inner awsamifamily.Provider, policies v1alpha1.Store[*v1alpha1.AMIPolicy]) awsamifamily.Provider {
	return routing.NewRouter(policies, nil).DecorateImages(inner, func() awsamifamily.Provider { return inner })
}
