package detection

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	className, poolName = "default", "default"
	gpuLabel            = "example.com/gpu"
)

// result is what has become of a candidate.
type result string

const (
	undecided            result = "undecided after six hours"
	promoted             result = "promoted"
	rejectedInFirstStage result = "rejected in the first stage"
	rejectedLater        result = "rejected later"
)

// driver does what the controller and Karpenter do around release.Plan. It decides nothing itself.
type driver struct {
	*World
	rollout v1alpha1.Rollout
	rules   release.Rules
	seen    release.Observation
	wake    time.Time
	// passed is set once the stage has been, and harmedInStage if a fault had reached the candidate by then.
	passed, harmedInStage bool
	timeline              []string
}

// newDriver has a policy with one stage of nodes that soaks for 30 minutes, and otherwise the defaults.
func newDriver(w *World, canaries int) *driver {
	selection := v1alpha1.ImageSelection{Terms: "latest", KubernetesVersion: "1.34", Family: "AL2023"}
	d := &driver{
		World: w,
		rules: release.NewRules(v1alpha1.AMIPolicySpec{Stages: []v1alpha1.Stage{{Name: "first", Nodes: new(intstr.FromInt(canaries)), Soak: "30m"}}}),
		rollout: v1alpha1.Rollout{Name: className, Selection: selection, Stable: &v1alpha1.Release{
			Name: ami.Name(images(false)), Images: images(false), FirstSeen: metav1.NewTime(w.Published.Add(-time.Hour)), Proven: true,
		}},
	}
	d.seen = release.Observation{
		Selection: selection, SpecDigest: "spec", History: &release.History{}, NodePools: []staging.NodePool{{Name: poolName}},
		Lookup: &ami.Lookup{Time: w.Now, Images: images(true)}, Occupancy: d.occupancy,
		Pods: func() workloads.Observation { return workloads.Observation{Pods: w.Pods} },
	}
	w.LaunchesCandidate = func() bool {
		return isCandidate(*d.rollout.Stable) || release.LaunchesCandidate(&d.rollout, claimOf(&Node{}), lo.Map(w.Nodes, func(node *Node, _ int) *karpv1.NodeClaim { return claimOf(node) }))
	}
	return d
}

// run plays until the release is past its probation, or has a rejection that will not be lifted.
func (d *driver) run() result {
	for end := d.Published.Add(6 * time.Hour); d.Now.Before(end); d.Step() {
		if !d.Changed && d.Now.Before(d.wake) {
			continue
		}
		d.reconcile()
		switch rejection := lo.FirstOrEmpty(d.rollout.Rejected); {
		case rejection.Bars() && rejection.Aftermath == nil:
			return lo.Ternary(d.passed, rejectedLater, rejectedInFirstStage)
		case isCandidate(*d.rollout.Stable) && d.rollout.Probation == nil:
			return promoted
		}
		d.drift()
	}
	return undecided
}

func (d *driver) reconcile() {
	d.seen.Nodes = lo.Map(d.Nodes, func(node *Node, _ int) health.Node { return describe(node) })
	plan := release.Plan(d.rollout, d.rules, d.seen, d.Now)
	d.rollout, d.harmedInStage = plan.Rollout, lo.Ternary(d.passed, d.harmedInStage, d.Harmed)
	// The controller would also plan every ten seconds. That seldom changes anything, and would take most of a run's time.
	next := report.Timer{Now: d.Now, Wake: d.Now.Add(minute)}
	next.Reached(plan.Wake)
	d.wake, d.Changed = next.Wake, false
	for _, event := range plan.Events {
		d.passed = d.passed || event.Reason == "StagePassed"
		d.timeline = append(d.timeline, fmt.Sprintf("%s %s", d.Now.Sub(d.Published), event.Message))
	}
	for _, node := range slices.Clone(d.Nodes) {
		if slices.Contains(plan.Delete, node.Name) {
			d.Delete(node)
		}
	}
	if len(plan.Events) > 0 {
		d.record()
		// The save wakes the controller again.
		d.reconcile()
		d.Changed = true
	}
}

func (d *driver) record() {
	stored := d.seen.History.Revisions
	writes := revision.Record(revision.Class{Name: className, Policy: "policy", Rollout: d.rollout.DeepCopy(), Nodes: d.seen.Nodes}, stored, d.Now)
	d.seen.History.Revisions = append(slices.DeleteFunc(stored, func(r *v1alpha1.NodeClassRevision) bool {
		return revision.Find(slices.Concat(writes.Save, writes.Delete), r.Name) != nil
	}), writes.Save...)
}

// drift starts one replacement, within Karpenter's default budget of 10%, which nodes that are not Ready use up too.
func (d *driver) drift() {
	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: poolName}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Name: className}
	policies := []*v1alpha1.AMIPolicy{{Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{d.rollout}}}}
	booted := lo.Filter(d.Nodes, func(node *Node, _ int) bool { return node.booted })
	disrupted := lo.CountBy(booted, func(node *Node) bool {
		ready, _ := node.Ready()
		return !ready || node.Spec.Unschedulable
	})
	if disrupted >= (len(booted)+9)/10 || release.DriftHeld(policies, pool) != "" {
		return
	}
	for _, node := range booted {
		if !node.Spec.Unschedulable && isCandidate(release.TargetOf(&d.rollout, claimOf(node))) != node.Candidate {
			d.Replace(node)
			return
		}
	}
}

func (d *driver) occupancy(node health.Node) (occupancy staging.Occupancy) {
	for _, pod := range d.Pods {
		if pod.Spec.NodeName == node.Name {
			occupancy.Add(pod)
		}
	}
	return occupancy
}

func imageID(candidate, gpu bool) string {
	return "ami-" + lo.Ternary(candidate, "new", "old") + lo.Ternary(gpu, "-gpu", "")
}

// images are a release's two variants.
func images(candidate bool) []v1alpha1.Image {
	created := time.Date(2026, 12, lo.Ternary(candidate, 9, 1), 0, 0, 0, 0, time.UTC)
	return lo.Map([]bool{false, true}, func(gpu bool, _ int) v1alpha1.Image {
		return v1alpha1.Image{
			ID: imageID(candidate, gpu), Name: "node-" + lo.Ternary(gpu, "nvidia", "standard") + created.Format("-v20060102"),
			Requirements: fmt.Sprintf("%s in (%t)", gpuLabel, gpu), Created: new(metav1.NewTime(created)),
		}
	})
}

func isCandidate(r v1alpha1.Release) bool { return ami.Has(r.Images, imageID(true, false)) }

func claimOf(node *Node) *karpv1.NodeClaim {
	claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: map[string]string{karpv1.NodePoolLabelKey: poolName}}}
	claim.Status.ImageID = imageID(node.Candidate, node.GPU)
	if node.Deleting {
		claim.DeletionTimestamp = &node.CreationTimestamp
	} else if node.Spec.Unschedulable {
		claim.StatusConditions().SetTrue(karpv1.ConditionTypeDisruptionReason)
	}
	return claim
}

func describe(node *Node) health.Node {
	ready, since := node.Ready()
	described := health.Node{
		Name: node.Name, NodePool: poolName, ImageID: imageID(node.Candidate, node.GPU), InstanceID: "i-" + node.Name,
		Labels:  map[string]string{gpuLabel: strconv.FormatBool(node.GPU), corev1.LabelTopologyZone: node.Zone},
		Created: node.CreationTimestamp.Time, Launched: node.CreationTimestamp.Time, Replacing: node.Spec.Unschedulable,
	}
	if node.booted {
		described.Object, described.Since = &node.Node, since
		described.State = lo.If(node.Deleting, health.NodeDisrupted).ElseIf(ready, health.NodeReady).Else(health.NodeNotReady)
	}
	return described
}
