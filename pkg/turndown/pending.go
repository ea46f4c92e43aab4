package turndown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// offer is the nodes that a NodePool could launch.
type offer struct {
	pool         *karpv1.NodePool
	requirements scheduling.Requirements
}

func offerOf(pool *karpv1.NodePool) offer {
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(pool.Spec.Template.Spec.Requirements...)
	requirements.Add(scheduling.NewLabelRequirements(lo.Assign(pool.Spec.Template.Labels, map[string]string{karpv1.NodePoolLabelKey: pool.Name})).Values()...)
	return offer{pool: pool, requirements: requirements}
}

// suits goes by labels and taints, and leaves resources out of account.
func (o offer) suits(pod *corev1.Pod) bool {
	return tolerates(pod, o.pool.Spec.Template.Spec.Taints) &&
		o.requirements.IsCompatible(scheduling.NewStrictPodRequirements(pod), scheduling.AllowUndefinedWellKnownLabels)
}

// explainPendingPods tells each pod that only sleeping pools would take why it waits, newest first.
func (p *planner) explainPendingPods() {
	if !p.shouldSleep() {
		return
	}
	var ours, launching []offer
	for _, pool := range p.NodePools {
		switch _, paused := apis.PausedUntil(pool, p.Now); {
		case paused && p.pools.Has(pool.Name) && slices.Contains(p.Status.NodePools, pool.Name):
			ours = append(ours, offerOf(pool))
		case !paused && pool.Spec.Replicas == nil:
			launching = append(launching, offerOf(pool))
		}
	}
	pods := lo.Filter(p.Pods, func(pod *corev1.Pod, _ int) bool { return podutils.IsProvisionable(pod) })
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods {
		suits := func(o offer) bool { return o.suits(pod) }
		if sleeping, found := lo.Find(ours, suits); found && !slices.ContainsFunc(launching, suits) {
			ref := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
			p.notify(ref, corev1.EventTypeNormal, ReasonNodePoolAsleep, "NodePool %s is asleep %s, by TurndownSchedule %s. To wake it, run: %s",
				sleeping.pool.Name, p.untilMorning(), p.Schedule.Name, p.wakeCommandFor(pod))
		}
	}
}

// wakeCommandFor gives the command that needs the fewest rights. Kubernetes' edit role covers a Deployment, and not its Namespace.
func (p *planner) wakeCommandFor(pod *corev1.Pod) string {
	target := p.Schedule.Name
	if period, _ := p.timetable.periodAt(p.Now); period.Cause != causeOverride && p.takesRequests(p.Schedule, pod.Namespace) {
		target = "-n " + pod.Namespace
		owner := lo.FromPtr(metav1.GetControllerOfNoCopy(pod))
		if name, found := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found && owner.Kind == "ReplicaSet" {
			target += " deployment/" + name
		}
	}
	return fmt.Sprintf("kubectl karpenter turndown wake %s --for 2h", target)
}
