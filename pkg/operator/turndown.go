package operator

import (
	"context"
	"os"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/pricing"
	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/controllers/nodepool/readiness"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodepool/pause"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/turndownschedule/sleep"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/extend"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/optional"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

// newPoolPauses wires paused-until and asleep-until, which need none of our kinds.
func newPoolPauses(_ context.Context, a *assembly) (feature, error) {
	return feature{
		decorateCoreClient: func(inner client.Client) client.Client { return pause.Decorate(inner, a.Clock) },
		editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
			return extend.Replace(controllers, func(upstream *readiness.Controller) controller.Controller {
				return pause.NewController(upstream, a.GetClient(), a.cloudProvider, a.Clock, a.EventRecorder)
			})
		},
	}, nil
}

// newTurndown wires TurndownSchedules. It calls AWS only for one that selects node groups.
func newTurndown(ctx context.Context, a *assembly) (feature, error) {
	schedules, err := optional.For(a.kinds, &v1alpha1.TurndownSchedule{})
	if err != nil {
		return feature{}, err
	}
	bindings, err := optional.For(a.kinds, &v1alpha1.NodeGroupBinding{})
	if err != nil {
		return feature{}, err
	}
	clusterName := awsoptions.FromContext(ctx).ClusterName
	sleeper := sleep.NewController(sleep.Dependencies{
		KubeClient: a.ownClient(),
		APIReader:  a.GetAPIReader(),
		Schedules:  schedules,
		Bindings:   bindings,
		Groups:     nodegroup.NewProvider(a.Config, clusterName),
		Recorder:   a.EventRecorder,
		Clock:      a.Clock,
		Prices:     prices{a.PricingProvider},
		Cluster: turndown.Cluster{
			Name:            clusterName,
			Region:          a.Config.Region,
			ControllerPod:   types.NamespacedName{Namespace: os.Getenv("SYSTEM_NAMESPACE"), Name: os.Getenv("HOSTNAME")},
			ControllerInPod: os.Getenv("KUBERNETES_SERVICE_HOST") != "",
		},
		PollInterval: a.options.NodeGroupPollInterval,

		DeregistrationDelay: a.options.DeregistrationDelay,
	})
	return feature{
		editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
			return append(controllers, sleeper), nil
		},
	}, nil
}

// prices are those by which upstream chooses instances.
type prices struct{ upstream pricing.Provider }

func (p prices) Hourly(instanceType, zone string, spot bool) (dollars float64) {
	if spot {
		dollars, _ = p.upstream.SpotPrice(ec2types.InstanceType(instanceType), zone)
	} else {
		dollars, _ = p.upstream.OnDemandPrice(ec2types.InstanceType(instanceType))
	}
	return dollars
}
