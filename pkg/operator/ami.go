package operator

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/karpenter-provider-aws/pkg/controllers/nodeclass"
	"github.com/awslabs/operatorpkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	nodeclaimdisruption "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/cloudprovider/releaserouting"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/amipolicy/rollout"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodeclass/releasewatch"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/extend"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/optional"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/amifamily"
)

// newAMIReleases wires the release watcher and AMIPolicy. No earlier feature may decorate the cloud provider.
func newAMIReleases(ctx context.Context, a *assembly) (feature, error) {
	policies, err := optional.For(a.kinds, &v1alpha1.AMIPolicy{})
	if err != nil {
		return feature{}, err
	}
	a.AMIProvider = amifamily.Decorate(a.AMIProvider, policies)
	catalog := amifamily.NewCatalog(a.Clock, ssm.NewFromConfig(a.Config), a.EC2API)
	wake := func(upstream controller.Controller, classes handler.EventHandler) controller.Controller {
		return extend.WithWatch(upstream, func(manager.Manager) source.Source { return policies.Source(releaserouting.AsClassEvents(classes)) })
	}
	return feature{
		decorateCloudProvider: func(inner cloudprovider.CloudProvider) cloudprovider.CloudProvider {
			return releaserouting.Decorate(inner, a.GetClient(), policies, func(view client.Client) cloudprovider.CloudProvider {
				return a.newAWSCloudProvider(ctx, view)
			})
		},
		editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
			controllers, err := extend.Replace(controllers, func(upstream *nodeclass.Controller) controller.Controller {
				return wake(upstream, &handler.EnqueueRequestForObject{})
			})
			if err != nil {
				return nil, err
			}
			controllers = append(controllers,
				releasewatch.NewController(releasewatch.Dependencies{
					Clock: a.Clock, Client: a.GetClient(), EventReader: a.GetAPIReader(), Recorder: a.EventRecorder,
					Policies: policies, Versions: a.VersionProvider, Catalog: catalog, Interval: a.options.AMIWatchInterval,
				}),
				rollout.NewController(rollout.Dependencies{
					Clock: a.Clock, Client: a.GetClient(), Recorder: a.EventRecorder,
					Policies: policies, Versions: a.VersionProvider, Catalog: catalog, Instances: a.InstanceProvider,
				}),
			)
			return extend.Replace(controllers, func(upstream *nodeclaimdisruption.Controller) controller.Controller {
				return wake(upstream, nodeclaimutils.NodeClassEventHandler(a.GetClient()))
			})
		},
	}, nil
}
