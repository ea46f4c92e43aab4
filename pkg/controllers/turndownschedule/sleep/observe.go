package sleep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

// readSchedules returns the named schedule and the others, as they are stored.
func (c *Controller) readSchedules(ctx context.Context, name string) (*v1alpha1.TurndownSchedule, []*v1alpha1.TurndownSchedule, error) {
	schedules := &v1alpha1.TurndownScheduleList{}
	if err := c.deps.APIReader.List(ctx, schedules); err != nil {
		return nil, nil, fmt.Errorf("listing turndownschedules, %w", err)
	}
	own, others := lo.FilterReject(lo.ToSlicePtr(schedules.Items), func(s *v1alpha1.TurndownSchedule, _ int) bool { return s.Name == name })
	if len(own) == 0 {
		return nil, nil, apierrors.NewNotFound(v1alpha1.SchemeGroupVersion.WithResource("turndownschedules").GroupResource(), name)
	}
	return own[0], others, nil
}

func (c *Controller) observe(ctx context.Context, schedule *v1alpha1.TurndownSchedule, others []*v1alpha1.TurndownSchedule, store *recordStore, idle *idleGroups) (turndown.Observation, error) {
	o := turndown.Observation{Cluster: c.deps.Cluster, Records: store.records, Prices: c.deps.Prices}
	o.Schedule, _ = o.Records.Recover(schedule)
	for _, other := range others {
		other, _ = o.Records.Recover(other)
		o.Others = append(o.Others, other)
	}
	// AWS is slow, so it goes first: what Kubernetes says of pods and nodes is then as fresh as it can be.
	o.Groups, o.GroupsErr = c.observeGroups(ctx, o.Schedule, idle)
	if errors.Is(store.readErr, errNoRecords) {
		o.RecordsUnavailable = store.readErr
	} else {
		o.GroupsErr = cmp.Or(o.GroupsErr, store.readErr)
	}

	pools, claims, nodes, pods := &karpv1.NodePoolList{}, &karpv1.NodeClaimList{}, &corev1.NodeList{}, &corev1.PodList{}
	if err := errors.Join(
		c.deps.APIReader.List(ctx, pools),
		c.deps.KubeClient.List(ctx, claims, client.UnsafeDisableDeepCopy),
		c.deps.KubeClient.List(ctx, nodes, client.UnsafeDisableDeepCopy),
		c.deps.KubeClient.List(ctx, pods, client.UnsafeDisableDeepCopy),
	); err != nil {
		return o, fmt.Errorf("listing the cluster, %w", err)
	}
	o.NodePools, o.NodeClaims, o.Nodes, o.Pods = lo.ToSlicePtr(pools.Items), lo.ToSlicePtr(claims.Items), lo.ToSlicePtr(nodes.Items), lo.ToSlicePtr(pods.Items)
	// The cache has no order, and an unchanged cluster should give the same plan.
	slices.SortFunc(o.NodeClaims, func(a, b *karpv1.NodeClaim) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(o.Nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })

	// Waking needs no drain, so one that cannot be read must not end the pass.
	drainsErr, requestsErr := c.observeDrains(ctx, &o), c.observeRequests(ctx, &o)
	o.GroupsErr = cmp.Or(o.GroupsErr, drainsErr, requestsErr)
	o.Now = c.deps.Clock.Now()
	return o, nil
}

func (c *Controller) observeDrains(ctx context.Context, o *turndown.Observation) error {
	nodes := o.NodesToInspect()
	if len(nodes) == 0 && !o.Schedule.Spec.DryRun {
		return nil
	}
	budgets := &policyv1.PodDisruptionBudgetList{}
	if err := c.deps.KubeClient.List(ctx, budgets, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing poddisruptionbudgets, %w", err)
	}
	o.Budgets, o.Drains = lo.ToSlicePtr(budgets.Items), map[string]drain.Progress{}
	for _, node := range nodes {
		progress, err := c.drainer.Inspect(ctx, node, o.Schedule.Status.DrainStartedAt.Time)
		if err != nil {
			return err
		}
		o.Drains[node.Name] = progress
	}
	return nil
}

func (c *Controller) observeRequests(ctx context.Context, o *turndown.Observation) error {
	if o.Schedule.Spec.KeepAwake == nil {
		return nil
	}
	// A cache that cannot fill would use up the pass.
	ctx, cancel := context.WithTimeout(ctx, awsTimeout/2)
	defer cancel()
	namespaces, deployments := &corev1.NamespaceList{}, &metav1.PartialObjectMetadataList{}
	deployments.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
	if err := errors.Join(
		c.watchRequests(),
		c.deps.KubeClient.List(ctx, namespaces, client.UnsafeDisableDeepCopy),
		c.deps.KubeClient.List(ctx, deployments, client.UnsafeDisableDeepCopy),
	); err != nil {
		return fmt.Errorf("listing namespaces and deployments for keepAwake, %w", err)
	}
	o.Namespaces = lo.KeyBy(lo.ToSlicePtr(namespaces.Items), (*corev1.Namespace).GetName)
	o.Deployments = lo.ToSlicePtr(deployments.Items)
	return nil
}
