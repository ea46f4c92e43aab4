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
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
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

func (c *Controller) observe(ctx context.Context, schedule *v1alpha1.TurndownSchedule, others []*v1alpha1.TurndownSchedule, store *recordStore) (turndown.Observation, error) {
	o := turndown.Observation{Cluster: c.deps.Cluster, Records: store.records, Prices: c.deps.Prices}
	o.Schedule, _ = o.Records.Recover(schedule)
	for _, other := range others {
		other, _ = o.Records.Recover(other)
		o.Others = append(o.Others, other)
	}
	// AWS is slow, so it goes first: what Kubernetes says of pods and nodes is then as fresh as it can be.
	o.Groups, o.GroupsErr = c.observeGroups(ctx, o.Schedule)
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

// observeGroups returns whatever it could read along with any error, so that one group's trouble does not keep another asleep.
func (c *Controller) observeGroups(ctx context.Context, schedule *v1alpha1.TurndownSchedule) ([]turndown.Group, error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	found, firstErr := c.deps.Groups.Discover(ctx, schedule.Spec.NodeGroupSelector)
	for _, ref := range schedule.SleepingGroups() {
		if slices.ContainsFunc(found, func(g nodegroup.Group) bool { return g.NodeGroupReference == ref }) {
			continue
		}
		g, exists, err := c.deps.Groups.Get(ctx, ref)
		if firstErr = cmp.Or(firstErr, err); exists {
			found = append(found, g)
		}
	}
	groups := make([]turndown.Group, len(found))
	for i, g := range found {
		groups[i].Group = g
		firstErr = cmp.Or(firstErr, c.observeRoll(ctx, schedule, &groups[i]), c.observeWaking(ctx, schedule, &groups[i]))
	}
	return groups, firstErr
}

func (c *Controller) observeRoll(ctx context.Context, schedule *v1alpha1.TurndownSchedule, g *turndown.Group) (err error) {
	if !slices.Contains(schedule.SleepingGroups(), g.NodeGroupReference) {
		return nil
	}
	bindings, err := c.deps.Bindings.List(ctx)
	if err != nil {
		return err
	}
	if binding, holds := lo.Find(bindings, func(b *v1alpha1.NodeGroupBinding) bool { return b.HoldsSleep(g.NodeGroupReference) }); holds {
		g.HeldBy = binding.Name
	}
	g.Rolling, err = c.deps.Groups.Rolling(ctx, g.Group)
	return err
}

func (c *Controller) observeWaking(ctx context.Context, schedule *v1alpha1.TurndownSchedule, g *turndown.Group) error {
	if g.AutoScalingGroup == "" || !turndown.NeedsWakeAction(schedule, g.NodeGroupReference) {
		return nil
	}
	actions, err := c.deps.Groups.ScheduledActions(ctx, g.Group)
	if err != nil {
		return err
	}
	hooks, err := c.deps.Groups.AbandoningLaunchHooks(ctx, g.Group)
	if err != nil {
		return err
	}
	g.Waking = &turndown.Waking{Actions: actions, AbandoningHooks: hooks}
	return nil
}
