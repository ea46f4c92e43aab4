package turndown

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// targets are what a schedule selects and no other schedule has a better claim to.
type targets struct {
	pools  sets.Set[string]
	groups []Group
	// leftUp are the groups that it gets, and that are too unhealthy to sleep.
	leftUp []Group
	// conflicts say what it selects and does not get.
	conflicts []string
	// scheduledPools are the pools that any schedule puts to sleep.
	scheduledPools sets.Set[string]
}

func selectTargets(o Observation) targets {
	t := targets{pools: sets.New[string](), scheduledPools: sets.New[string]()}
	inForce := lo.Filter(o.Others, func(other *v1alpha1.TurndownSchedule, _ int) bool {
		_, err := parse(other.Spec, o.Now)
		return err == nil && governance.Claims(other, other.Spec.DryRun)
	})
	// A target stays with the schedule that put it to sleep until it is back: its night size must not be saved as its day size.
	wins := func(target string, selects, putToSleep func(*v1alpha1.TurndownSchedule) bool) bool {
		rival, lost := lo.Find(inForce, func(other *v1alpha1.TurndownSchedule) bool {
			return selects(other) && governance.Compare(other, o.Schedule) < 0
		})
		if !lost && !putToSleep(o.Schedule) {
			rival, lost = lo.Find(o.Others, putToSleep)
		}
		if lost {
			t.conflicts = append(t.conflicts, fmt.Sprintf("%s belongs to TurndownSchedule %s", target, rival.Name))
		}
		return !lost
	}
	for _, pool := range o.NodePools {
		selects := func(s *v1alpha1.TurndownSchedule) bool { return selectsPool(s, pool) }
		putToSleep := func(s *v1alpha1.TurndownSchedule) bool { return slices.Contains(s.Status.NodePools, pool.Name) }
		if selects(o.Schedule) || slices.ContainsFunc(inForce, selects) {
			t.scheduledPools.Insert(pool.Name)
		}
		if selects(o.Schedule) && wins("NodePool/"+pool.Name, selects, putToSleep) {
			t.pools.Insert(pool.Name)
		}
	}
	for _, g := range o.Groups {
		selects := func(s *v1alpha1.TurndownSchedule) bool { return selectsGroup(s, g.Group, o.Cluster.Name) }
		putToSleep := func(s *v1alpha1.TurndownSchedule) bool { return recordOf(&s.Status, g.NodeGroupReference) != nil }
		if selects(o.Schedule) && wins(g.String(), selects, putToSleep) {
			t.addGroup(o, g)
		}
	}
	return t
}

// addGroup refuses a group whose daytime size only the record of another schedule has.
func (t *targets) addGroup(o Observation, g Group) {
	if gone, found := o.leftAsleepBy(g.NodeGroupReference); found && recordOf(&o.Schedule.Status, g.NodeGroupReference) == nil {
		t.conflicts = append(t.conflicts, fmt.Sprintf("%s was left asleep by TurndownSchedule %s, which is gone "+
			"(create it again to wake the group, or remove its key from ConfigMap %s)", g.NodeGroupReference, gone, RecordsName))
		return
	}
	t.groups = append(t.groups, g)
}

func selectsPool(schedule *v1alpha1.TurndownSchedule, pool *karpv1.NodePool) bool {
	selector, err := metav1.LabelSelectorAsSelector(schedule.Spec.NodePoolSelector)
	return err == nil && selector.Matches(labels.Set(pool.Labels))
}

func selectsGroup(schedule *v1alpha1.TurndownSchedule, g nodegroup.Group, clusterName string) bool {
	inCluster := g.Managed != nil || lo.HasKey(g.Tags, nodegroup.ClusterTagKey(clusterName))
	return inCluster && !g.Deleting && nodegroup.Selects(schedule.Spec.NodeGroupSelector, g)
}

func findGroup(groups []Group, ref v1alpha1.NodeGroupReference) (Group, bool) {
	return lo.Find(groups, func(g Group) bool { return g.NodeGroupReference == ref })
}

func poolOf(node *corev1.Node) string { return node.Labels[karpv1.NodePoolLabelKey] }
