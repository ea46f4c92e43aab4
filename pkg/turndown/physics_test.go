package turndown_test

import (
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

const terminating nodegroup.InstanceState = "Terminating"

// take applies a step, and checks the rules that hold in every test.
func (w *world) take(step turndown.Step) {
	w.taken = append(w.taken, step)
	if step.InAWS() {
		w.takeInAWS(step, w.group(step.Group.Name))
		return
	}
	switch step.Verb {
	case turndown.Pause:
		w.Expect(w.Schedule.Status.NodePools).To(ContainElement(step.NodePool.Name), "a pause is recorded first")
		step.NodePool.Annotations[apis.AsleepUntilAnnotationKey] = step.Time.Format(time.RFC3339)
	case turndown.Resume:
		delete(step.NodePool.Annotations, apis.AsleepUntilAnnotationKey)
	case turndown.Cordon:
		step.Node.Spec.Unschedulable, step.Node.Annotations[apis.CordonedByAnnotationKey] = true, turndown.Owner(w.Schedule)
	case turndown.Uncordon:
		step.Node.Spec.Unschedulable, step.Node.Annotations[apis.CordonedByAnnotationKey] = false, ""
	case turndown.Drain, turndown.ForceDrain, turndown.Vacate:
		w.Expect(step.Node.Spec.Unschedulable).To(BeTrue(), "a node is cordoned before it is drained")
		w.evict(step.Node.Name, step.Verb != turndown.Drain)
		w.Expect(w.controllerRuns() || w.group("karpenter").Size.Desired == 0).To(BeTrue(), "the controller drained its last node")
	case turndown.Delete:
		step.NodeClaim.DeletionTimestamp = new(metav1.NewTime(w.Now))
	case turndown.Expedite:
		step.NodeClaim.Annotations[karpv1.NodeClaimTerminationTimestampAnnotationKey] = step.Time.Format(time.RFC3339)
	}
}

func (w *world) takeInAWS(step turndown.Step, g *turndown.Group) {
	record, _ := lo.Find(w.Schedule.Status.NodeGroups, func(record v1alpha1.SleepingNodeGroup) bool { return record.Name == g.Name })
	w.Expect(lo.FromPtr(record.Saved).Desired).To(BeNumerically(">", 0), "%s before a size was saved", step)
	others := lo.Reject(g.Waking.Actions, func(action nodegroup.ScheduledAction, _ int) bool { return action.Name == apis.WakeActionName })
	switch step.Verb {
	case turndown.PutWakeAction:
		w.Expect(others).NotTo(ContainElement(HaveField("Start", BeTemporally("==", step.Action.Start))))
		g.Waking.Actions = append(others, step.Action)
	case turndown.DeleteWakeAction:
		g.Waking.Actions = others
	case turndown.PutWarmPool:
		w.Expect(record.WarmPool).NotTo(BeNil(), "%s before its settings were saved", step)
		g.WarmPoolConfig = &step.WarmPool
	case turndown.Remove:
		w.Expect(w.podsOn(step.Instance)).To(BeEmpty(), "%s before it was drained", step)
		i := slices.IndexFunc(g.Instances, func(instance nodegroup.Instance) bool { return instance.ID == step.Instance })
		g.Instances[i].State = terminating
		g.Size.Desired -= g.Instances[i].Weight
		w.Expect(g.Size.Desired).To(BeNumerically(">=", g.Size.Min))
	default:
		if step.Verb != turndown.Restore && w.Schedule.Spec.Controller == toZero {
			w.Expect(g.Waking.Actions).To(ContainElement(HaveField("Start", BeTemporally(">", w.Now))), "%s with no wake action", step)
		}
		w.resize(g, step.Size)
	}
}

// resize takes a tick to reach the Auto Scaling group of a managed node group.
func (w *world) resize(g *turndown.Group, size nodegroup.Size) {
	w.Expect([]int32{size.Min, size.Desired, size.Max}).To(Satisfy(slices.IsSorted[[]int32]))
	w.Expect(size.Max).To(BeNumerically(">", 0))
	if g.Managed == nil {
		g.Size = size
		return
	}
	w.Expect(g.Managed.Updating()).To(BeFalse(), "EKS takes one update at a time")
	g.Managed.Size, g.Managed.Status = size, "UPDATING"
}

func (w *world) evict(node string, force bool) {
	for _, pod := range w.podsOn(node) {
		if force || !w.held[pod.Name] {
			pod.Spec.NodeName, pod.Status.Conditions = "", nil
		}
	}
}

func (w *world) removeNode(name string) {
	w.evict(name, true)
	w.Nodes = lo.Without(w.Nodes, w.node(name))
}

// tick lets AWS, upstream and the scheduler move.
func (w *world) tick() {
	for i := range w.Groups {
		w.tickGroup(&w.Groups[i])
	}
	for _, pool := range w.NodePools {
		_, paused := apis.PausedUntil(pool, w.Now)
		pool.Status.Conditions = []status.Condition{{Type: status.ConditionReady, Status: lo.Ternary(paused, metav1.ConditionFalse, metav1.ConditionTrue)}}
	}
	w.NodeClaims = lo.Reject(w.NodeClaims, func(claim *karpv1.NodeClaim, _ int) bool {
		if claim.DeletionTimestamp == nil {
			return false
		}
		if w.evict(claim.Name, false); len(w.podsOn(claim.Name)) > 0 {
			return false
		}
		w.removeNode(claim.Name)
		return true
	})
	for _, pod := range w.podsOn("") {
		fitting := lo.Filter(w.Nodes, func(node *corev1.Node, _ int) bool {
			return !node.Spec.Unschedulable && labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels))
		})
		replicasOn := func(node *corev1.Node) int {
			return lo.CountBy(w.podsOn(node.Name), func(other *corev1.Pod) bool { return labels.Equals(other.Labels, pod.Labels) })
		}
		if node := lo.MinBy(fitting, func(a, b *corev1.Node) bool { return replicasOn(a) < replicasOn(b) }); node != nil {
			pod.Spec.NodeName, pod.Status.Conditions = node.Name, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
	}
}

func (w *world) tickGroup(g *turndown.Group) {
	w.tickSize(g)
	g.Instances = lo.Reject(g.Instances, func(instance nodegroup.Instance, _ int) bool {
		if instance.State == terminating {
			w.removeNode(instance.ID)
		}
		return instance.State == terminating
	})
	capacity := lo.SumBy(g.Instances, func(instance nodegroup.Instance) int32 { return instance.Weight })
	for ; capacity < g.Size.Desired; capacity++ {
		w.launch(g)
	}
	// Left to choose, AWS takes the instance that would hurt most.
	for range len(g.Instances) {
		candidates := lo.Filter(lo.ToSlicePtr(g.Instances), func(instance *nodegroup.Instance, _ int) bool {
			return instance.State != terminating && !instance.Protected && capacity-instance.Weight >= g.Size.Desired
		})
		if victim := lo.MaxBy(candidates, func(a, b *nodegroup.Instance) bool { return len(w.podsOn(a.ID)) > len(w.podsOn(b.ID)) }); victim != nil {
			w.Expect(len(w.podsOn(victim.ID)) == 0 || w.Schedule.Status.HandedOverAt != nil).To(BeTrue(), "AWS took %s, which was not drained", victim.ID)
			victim.State, capacity = terminating, capacity-victim.Weight
		}
	}
}

func (w *world) tickSize(g *turndown.Group) {
	for i, action := range g.Waking.Actions {
		for ; !action.Start.After(w.Now); action.Start = action.Start.Add(time.Hour) {
			g.Size = action.Size
		}
		g.Waking.Actions[i] = action
	}
	switch {
	case g.Managed == nil:
	case g.Managed.Updating() && !g.Rolling:
		g.Size, g.Managed.Status = g.Managed.Size, lo.Ternary(len(g.Managed.Issues) == 0, "ACTIVE", "DEGRADED")
	default:
		g.Managed.Size.Desired = g.Size.Desired
	}
}

func (w *world) launch(g *turndown.Group) {
	id := w.addNode(g.Name).Name
	if !w.joins {
		w.removeNode(id)
	}
	g.Instances = append(g.Instances, nodegroup.Instance{ID: id, State: nodegroup.StateInService, Weight: 1, Template: g.Launch.Template})
}
