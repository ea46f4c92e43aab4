package turndown

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// Observation is the cluster and AWS at one moment. Decide changes none of it.
type Observation struct {
	Now      time.Time
	Cluster  Cluster
	Schedule *v1alpha1.TurndownSchedule
	// Others are all the other schedules.
	Others []*v1alpha1.TurndownSchedule
	// Records have been used to recover the statuses of Schedule and Others.
	Records Records
	// RecordsUnavailable is why no record can be kept. The schedule then works from its status alone, and warns of it.
	RecordsUnavailable error

	NodePools  []*karpv1.NodePool
	NodeClaims []*karpv1.NodeClaim
	Nodes      []*corev1.Node
	Pods       []*corev1.Pod
	// Drains has an entry, by name, for each node that NodesToInspect returns.
	Drains map[string]drain.Progress
	// Budgets are read only along with Drains, and in a dry run.
	Budgets []*policyv1.PodDisruptionBudget
	// Namespaces, by name, and Deployments are read only for a schedule with keepAwake. They are nil if that failed,
	// and GroupsErr is then set.
	Namespaces  map[string]*corev1.Namespace
	Deployments []*metav1.PartialObjectMetadata
	// Prices may be nil, and savings are then in node-hours only.
	Prices Prices

	// Groups are those that the schedule selects or has in its status. One that is missing does not exist,
	// unless GroupsErr is set. That also stands for drains and records that could not be read: it stops sleep, and not waking.
	Groups    []Group
	GroupsErr error
	// StepErr is why the steps of the last plan failed, if they did.
	StepErr error
}

// Cluster is what does not change while the controller runs.
type Cluster struct {
	Name, Region string
	// ControllerPod is the controller's namespace and host name. The latter names its pod, except on the host's network.
	ControllerPod types.NamespacedName
	// ControllerInPod is set when the controller is known to run in a pod, whether or not that can be found.
	ControllerInPod bool
}

// Group is a node group, and what else bears on whether it may sleep.
type Group struct {
	nodegroup.Group
	// Rolling is set during an instance refresh or an EKS update. It is read only for groups in the schedule's status.
	Rolling bool
	// HeldBy is a NodeGroupBinding that has yet to end its roll of the group, or to take back an untried image.
	HeldBy string
	// Waking is read only where NeedsWakeAction says so, and is nil if that failed.
	Waking *Waking
}

// Waking is what AWS would do for a group with no controller running.
type Waking struct {
	Actions []nodegroup.ScheduledAction
	// AbandoningHooks are launch hooks that terminate an instance for which nothing answers.
	AbandoningHooks []string
}

// NeedsWakeAction reports whether a group wakes, or may yet be woken, by a scheduled action in AWS.
func NeedsWakeAction(schedule *v1alpha1.TurndownSchedule, ref v1alpha1.NodeGroupReference) bool {
	record := recordOf(&schedule.Status, ref)
	return schedule.Spec.Controller == v1alpha1.TurndownModeSleep || (record != nil && record.WakeActionAt != nil)
}

// NodesToInspect returns the nodes whose drains Decide needs to know about, given the rest of the observation.
func (o Observation) NodesToInspect() []*corev1.Node {
	if o.Schedule.Status.DrainStartedAt == nil {
		return nil
	}
	members := map[string]bool{}
	for _, g := range o.Groups {
		for _, instance := range g.Instances {
			members[instance.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(o.Nodes), func(node *corev1.Node) bool {
		return !members[instanceOf(node)] && !slices.Contains(o.Schedule.Status.NodePools, node.Labels[karpv1.NodePoolLabelKey])
	})
}

// Owner is what a schedule's cordons are marked with.
func Owner(schedule *v1alpha1.TurndownSchedule) string {
	return "TurndownSchedule/" + schedule.Name
}

// members returns the instances that count towards the group's desired capacity.
func (g Group) members() []nodegroup.Instance {
	return slices.DeleteFunc(slices.Clone(g.Instances), func(instance nodegroup.Instance) bool {
		return instance.State != nodegroup.StateInService && !instance.State.Launching()
	})
}

// size takes the bounds of a managed node group from EKS, which owns them, and its desired capacity from the Auto
// Scaling group, which EKS follows with a lag.
func (g Group) size() nodegroup.Size {
	if g.Managed == nil {
		return g.Size
	}
	return nodegroup.Size{Min: min(g.Managed.Size.Min, g.Size.Desired), Max: max(g.Managed.Size.Max, g.Size.Desired), Desired: g.Size.Desired}
}

// sized reports whether both Auto Scaling and EKS say that the group has this size.
func (g Group) sized(size nodegroup.Size) bool {
	if g.Managed == nil {
		return g.Size == size
	}
	return g.Managed.Size == size && g.Size.Desired == size.Desired
}

func (g Group) updating() bool { return g.Managed != nil && g.Managed.Updating() }

func recordOf(status *v1alpha1.TurndownScheduleStatus, ref v1alpha1.NodeGroupReference) *v1alpha1.SleepingNodeGroup {
	i := slices.IndexFunc(status.NodeGroups, func(record v1alpha1.SleepingNodeGroup) bool { return record.NodeGroupReference == ref })
	if i < 0 {
		return nil
	}
	return &status.NodeGroups[i]
}

func instanceOf(node *corev1.Node) string { return nodegroup.InstanceID(node.Spec.ProviderID) }

func isReady(node *corev1.Node) bool {
	return kube.NodeReady(node) && node.DeletionTimestamp == nil
}
