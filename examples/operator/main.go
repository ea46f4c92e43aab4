// Command operator shows a program that runs Karpenter, the lifecycle features and a controller of its own in one operator.
package main

import (
	"context"

	awsoperator "github.com/aws/karpenter-provider-aws/pkg/operator"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	coreoperator "sigs.k8s.io/karpenter/pkg/operator"

	lifecycle "github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator"
)

func main() {
	ctx, op := awsoperator.NewOperator(coreoperator.NewOperator())
	op.WithControllers(ctx, lo.Must(lifecycle.NewControllers(ctx, op))...).
		WithControllers(ctx, driftLogger{}).
		Start(ctx)
}

// driftLogger stands for your own controller.
type driftLogger struct{}

func (d driftLogger) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("example.driftlogger").For(&karpv1.NodeClaim{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), d))
}

func (driftLogger) Reconcile(ctx context.Context, nodeClaim *karpv1.NodeClaim) (reconcile.Result, error) {
	if drifted := nodeClaim.StatusConditions().Get(karpv1.ConditionTypeDrifted); drifted.IsTrue() {
		log.FromContext(ctx).Info("example saw drift", "reason", drifted.Reason)
	}
	return reconcile.Result{}, nil
}
