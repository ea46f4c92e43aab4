package requesteddrift

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

type ageDecorator struct {
	cloudprovider.CloudProvider
	kubeClient client.Client
	policies   v1alpha1.Store[*v1alpha1.DriftPolicy]
	parser     drift.Parser
	clock      clock.PassiveClock
	alarms     *Alarms
}

// WithMaxAge adds a DriftPolicy's maxNodeAge to the causes of drift that inner knows, and sets an alarm for each node that is younger.
func WithMaxAge(inner cloudprovider.CloudProvider, kubeClient client.Client, policies v1alpha1.Store[*v1alpha1.DriftPolicy], clk clock.PassiveClock, alarms *Alarms) cloudprovider.CloudProvider {
	return &ageDecorator{CloudProvider: inner, kubeClient: kubeClient, policies: policies, clock: clk, alarms: alarms}
}

// IsDrifted prefers any other cause, which says more than age does.
func (d *ageDecorator) IsDrifted(ctx context.Context, nodeClaim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	reason, err := d.CloudProvider.IsDrifted(ctx, nodeClaim)
	if reason != "" {
		return reason, err
	}
	switch tooOld, ageErr := d.tooOld(ctx, nodeClaim); {
	case tooOld:
		return apis.DriftReasonMaxAge, nil
	case driftedFor(nodeClaim, apis.DriftReasonMaxAge):
		// A failure in AWS must not keep a node drifted for a limit that was lifted.
		return "", ageErr
	default:
		return "", errors.Join(err, ageErr)
	}
}

// tooOld leaves a node as it is while its policy is unreadable, invalid, or gone and awaited.
func (d *ageDecorator) tooOld(ctx context.Context, nodeClaim *karpv1.NodeClaim) (bool, error) {
	was, now := driftedFor(nodeClaim, apis.DriftReasonMaxAge), d.clock.Now()
	objects, unreadable := d.policies.List(ctx)
	if unreadable != nil || (!was && !lo.SomeBy(objects, limitsAge)) {
		return was, nil //nolint:nilerr // The store logs it once, and upstream's own causes must go on working.
	}
	nodePool := &karpv1.NodePool{}
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Labels[karpv1.NodePoolLabelKey]}, nodePool); err != nil {
		return false, client.IgnoreNotFound(fmt.Errorf("getting nodepool, %w", err))
	}
	policies := d.parser.Policies(objects)
	if missing := policies.Missing(nodePool, now); missing != nil {
		d.alarms.set(nodeClaim.Name, missing.HandBackAt.Sub(now))
		return was, nil
	}
	policy := policies.Governing(nodePool)
	if policy == nil || policy.Invalid != nil {
		return was && policy != nil, nil
	}
	at, limited := policy.MaxAgeAt(nodeClaim)
	return limited && d.reached(nodeClaim, at, now), nil
}

// reached sets an alarm if the time is still to come.
func (d *ageDecorator) reached(nodeClaim *karpv1.NodeClaim, at, now time.Time) bool {
	if now.Before(at) {
		d.alarms.set(nodeClaim.Name, at.Sub(now))
	}
	return !now.Before(at)
}

func limitsAge(policy *v1alpha1.DriftPolicy) bool { return policy.Spec.MaxNodeAge != "" }

// MaxAgeSource wakes a controller of NodeClaims when a policy that has or had a maxNodeAge changes.
func MaxAgeSource(policies v1alpha1.Store[*v1alpha1.DriftPolicy], kubeClient client.Reader) source.Source {
	return policies.Source(handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		if policy, ok := object.(*v1alpha1.DriftPolicy); !ok || !limitsAge(policy) {
			return nil
		}
		nodeClaims := &karpv1.NodeClaimList{}
		if err := kubeClient.List(ctx, nodeClaims, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "failed listing nodeclaims")
		}
		return lo.Map(nodeClaims.Items, func(nodeClaim karpv1.NodeClaim, _ int) reconcile.Request {
			return reconcile.Request{NamespacedName: client.ObjectKey{Name: nodeClaim.Name}}
		})
	}), predicate.GenerationChangedPredicate{})
}
