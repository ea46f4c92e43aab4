package operator

import (
	"context"
	"errors"
	"os"

	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/awslabs/operatorpkg/controller"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/nodegroupbinding"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/optional"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodegroup"
)

// newNodeGroupBindings adds one controller, and changes nothing of upstream's.
func newNodeGroupBindings(ctx context.Context, a *assembly) (feature, error) {
	bindings, bindingsErr := optional.For(a.kinds, &v1alpha1.NodeGroupBinding{})
	policies, policiesErr := optional.For(a.kinds, &v1alpha1.AMIPolicy{})
	schedules, schedulesErr := optional.For(a.kinds, &v1alpha1.TurndownSchedule{})
	if err := errors.Join(bindingsErr, policiesErr, schedulesErr); err != nil {
		return feature{}, err
	}
	return feature{editControllers: func(controllers []controller.Controller) ([]controller.Controller, error) {
		return append(controllers, nodegroupbinding.NewController(nodegroupbinding.Dependencies{
			KubeClient:    a.ownClient(),
			Clock:         a.Clock,
			Recorder:      a.EventRecorder,
			Provider:      nodegroup.NewProvider(a.Config, awsoptions.FromContext(ctx).ClusterName),
			InstanceTypes: a.InstanceTypesProvider,
			Bindings:      bindings,
			Policies:      policies,
			Schedules:     schedules,
			Self:          types.NamespacedName{Namespace: os.Getenv("SYSTEM_NAMESPACE"), Name: os.Getenv("HOSTNAME")},
			PollInterval:  a.options.NodeGroupPollInterval,

			DeregistrationDelay: a.options.DeregistrationDelay,
		})), nil
	}}, nil
}
