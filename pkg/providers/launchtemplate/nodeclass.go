package launchtemplate

import (
	"context"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	upstream "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
)

// DryRun returns the launch template provider for upstream's nodeclass controller, which only tests permissions with it.
func (p *Provider) DryRun() upstream.Provider {
	return dryRun{p}
}

type dryRun struct {
	*Provider
}

// EnsureAll leaves a template out. No node boots from this launch template, and its NodeClaim has no labels to render.
func (d dryRun) EnsureAll(ctx context.Context, nodeClass *awsv1.EC2NodeClass, nodeClaim *karpv1.NodeClaim,
	instanceTypes []*cloudprovider.InstanceType, capacityType string, tags map[string]string, tenancy string,
) ([]*upstream.LaunchTemplate, error) {
	if isTemplated(nodeClass) {
		nodeClass = withUserData(nodeClass, nil)
	}
	return d.Provider.EnsureAll(ctx, nodeClass, nodeClaim, instanceTypes, capacityType, tags, tenancy)
}

// ResolveClusterCIDR lets validation go on when there is no EKS cluster, to report the endpoint that the class lacks first.
func (d dryRun) ResolveClusterCIDR(ctx context.Context) error {
	if !d.cluster.resolveEndpoint(ctx) {
		return nil
	}
	return d.Provider.ResolveClusterCIDR(ctx)
}

// FailedLaunches wakes the nodeclass controller when a template fails at launch.
func (p *Provider) FailedLaunches(manager.Manager) source.Source {
	return source.Channel(p.failures, &handler.TypedEnqueueRequestForObject[*awsv1.EC2NodeClass]{})
}

// ChangedNodePools wakes the nodeclass controller when a pool changes what a template is rendered with.
func ChangedNodePools(mgr manager.Manager) source.Source {
	templatedClass := func(ctx context.Context, nodePool *karpv1.NodePool) []reconcile.Request {
		reference := nodePool.Spec.Template.Spec.NodeClassRef
		if reference == nil {
			return nil
		}
		key, nodeClass := client.ObjectKey{Name: reference.Name}, &awsv1.EC2NodeClass{}
		if err := mgr.GetClient().Get(ctx, key, nodeClass); err != nil || !isTemplated(nodeClass) {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	}
	return source.Kind(mgr.GetCache(), &karpv1.NodePool{}, handler.TypedEnqueueRequestsFromMapFunc(templatedClass),
		predicate.TypedGenerationChangedPredicate[*karpv1.NodePool]{})
}
