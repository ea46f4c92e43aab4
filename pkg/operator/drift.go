package operator

import (
	"context"

	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	nodeclaimdisruption "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/disruptionlock"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/cloudprovider/requesteddrift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/driftpolicy/enforcement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/driftrequest/intake"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodepool/driftcordon"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodepool/driftmark"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/extend"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/optional"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/driftview"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodepoolstate"
)

// newDriftRequests wires karpenter.sh/drift-requested, which needs none of our kinds, and maxNodeAge, which shares its alarms.
func newDriftRequests(_ context.Context, a *assembly) (feature, error) {
	policies, err := optional.For(a.kinds, &v1alpha1.DriftPolicy{})
	if err != nil {
		return feature{}, err
	}
	alarms := requesteddrift.NewAlarms(clock.RealClock{})
	return feature{
		decorateCloudProvider: func(inner cloudprovider.CloudProvider) cloudprovider.CloudProvider {
			requested := requesteddrift.Decorate(inner, a.GetClient(), a.Clock, a.EventRecorder, alarms)
			return requesteddrift.WithMaxAge(requested, a.GetClient(), policies, a.Clock, alarms)
		},
		editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
			for _, c := range intake.NewControllers(a.GetClient(), a.Clock, a.EventRecorder) {
				controllers = append(controllers, c)
			}
			return extend.Replace(controllers, func(upstream *nodeclaimdisruption.Controller) controller.Controller {
				watchingNodes := extend.WithWatch(upstream, func(m manager.Manager) source.Source {
					return requesteddrift.NodeSource(m.GetCache(), m.GetClient(), a.cloudProvider)
				})
				watchingAges := extend.WithWatch(watchingNodes, func(m manager.Manager) source.Source {
					return requesteddrift.MaxAgeSource(policies, m.GetClient())
				})
				return extend.WithWatch(watchingAges, func(manager.Manager) source.Source { return alarms })
			})
		},
	}, nil
}

// newDriftPolicies wires DriftPolicy.
func newDriftPolicies(_ context.Context, a *assembly) (feature, error) {
	policies, err := optional.For(a.kinds, &v1alpha1.DriftPolicy{})
	if err != nil {
		return feature{}, err
	}
	amiPolicies, err := optional.For(a.kinds, &v1alpha1.AMIPolicy{})
	if err != nil {
		return feature{}, err
	}
	// The cluster state is built from the cloud provider, after the features are.
	usage := func(ctx context.Context, nodePool string) (int, int, bool) {
		return nodepoolstate.UpstreamUsage(a.cluster)(ctx, nodePool)
	}
	pools := nodepoolstate.NewProvider(a.GetClient(), a.GetAPIReader(), usage, a.Clock).WithAMIPolicies(amiPolicies)
	cluster := func() *state.Cluster { return a.cluster }
	gate, lock := driftview.NewGate(pools, cluster), disruptionlock.New(a.Clock, cluster)
	return feature{
		decorateCoreClient: func(inner client.Client) client.Client {
			return gate.Decorate(inner, policies, a.Clock, a.EventRecorder)
		},
		editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
			controllers = append(controllers,
				driftmark.NewController(a.GetClient(), policies),
				driftcordon.NewController(a.GetClient(), policies, pools, a.Clock, a.EventRecorder),
				enforcement.NewController(a.ownClient(), a.GetAPIReader(), policies, pools, a.Clock, a.EventRecorder).WithLock(lock),
			)
			controllers, err := extend.Replace(controllers, func(upstream *disruption.Controller) controller.Controller { return lock.Around(upstream) })
			if err != nil {
				return nil, err
			}
			return extend.Replace(controllers, func(upstream *informer.NodeClaimController) controller.Controller {
				return extend.WithWatch(upstream, func(manager.Manager) source.Source { return gate })
			})
		},
	}, nil
}
