package nodegroupbinding

import (
	"context"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/grouprecord"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/podcache"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Register wakes the controller only for changes that bear on a decision, because each reconcile calls AWS.
func (c *Controller) Register(ctx context.Context, m manager.Manager) (err error) {
	if c.podCache.Store, err = podcache.StoreOf(ctx, m.GetCache()); err != nil {
		return err
	}
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return controllerruntime.NewControllerManagedBy(m).
		Named(c.Name()).
		WatchesRawSource(c.Bindings.Source(all, predicate.Or(
			predicate.GenerationChangedPredicate{},
			changed(func(b *v1alpha1.NodeGroupBinding) string { return b.Annotations[apis.DriftRequestedAnnotationKey] }),
			changed(func(b *v1alpha1.NodeGroupBinding) []v1alpha1.RejectedAMI { return b.Status.RejectedAMIs }),
		))).
		WatchesRawSource(c.Policies.Source(all, predicate.Or(
			changed(clearances),
			changed(func(policy *v1alpha1.AMIPolicy) string { return policy.Annotations[apis.UrgentUntilAnnotationKey] }),
		))).
		WatchesRawSource(c.Schedules.Source(all, changed((*v1alpha1.TurndownSchedule).SleepingGroups))).
		Watches(&awsv1.EC2NodeClass{}, all, builder.WithPredicates(predicate.Or(
			changed(func(class *awsv1.EC2NodeClass) []awsv1.AMI { return class.Status.AMIs }),
			changed(func(class *awsv1.EC2NodeClass) []string { return grouprecord.Keys(class) }),
		))).
		Watches(&karpv1.NodePool{}, all, builder.WithPredicates(changed(func(pool *karpv1.NodePool) []karpv1.Budget { return pool.Spec.Disruption.Budgets }))).
		Complete(c)
}

// changed passes creations, deletions, and the updates that change a view of the object.
func changed[T client.Object, V any](view func(T) V) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, wasT := e.ObjectOld.(T)
		after, isT := e.ObjectNew.(T)
		return !wasT || !isT || !equality.Semantic.DeepEqual(view(before), view(after))
	}}
}

// clearance is what decides whether node groups may take a class's release.
type clearance struct {
	Release                    string
	Proven, OnProbation, Empty bool
}

func clearances(policy *v1alpha1.AMIPolicy) []clearance {
	return lo.Map(policy.Status.NodeClasses, func(r v1alpha1.Rollout, _ int) clearance {
		stable := lo.FromPtr(r.Stable)
		return clearance{Release: stable.Name, Proven: stable.Proven, OnProbation: r.Probation != nil, Empty: r.Nodes == 0}
	})
}
