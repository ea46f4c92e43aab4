package bench

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

const costNodes = 1000

var (
	costRounds   = flag.Int("rounds", 4, "How many turns each controller takes at each size in BenchmarkCost")
	costIdle     = flag.Duration("idle", time.Minute, "How long BenchmarkCost watches an idle controller")
	costFullOnly = flag.Bool("full-size-only", false, "Leave out BenchmarkCost's turns at a tenth of the nodes")
	costProfiles = flag.String("profiles", "", "A directory for BenchmarkCost's CPU and heap profiles. Taking them disturbs its figures")
)

// costCluster is a standing fleet, and a second pool in which each turn launches and replaces a few nodes.
type costCluster struct {
	*environment.Environment
	stock, ours string
	standing    *appsv1.Deployment
	rolling     *appsv1.Deployment
	rollingPool *karpv1.NodePool
	policies    []client.Object
}

// BenchmarkCost runs stock and ours in turn on one cluster with every feature on, at a tenth of the nodes and at all of them.
// It reads /proc, so it needs Linux.
func BenchmarkCost(b *testing.B) {
	if *costRounds < 1 || *costIdle < time.Second {
		b.Fatal("-rounds takes a number from 1, and -idle a duration from 1s")
	}
	c := newCostCluster(b)
	var comparisons []costComparison
	for _, size := range costSizes() {
		c.growTo(size)
		c.swapTo(c.ours)
		c.EventuallyExpectCondition(&v1alpha1.NodeGroupBinding{ObjectMeta: metav1.ObjectMeta{Name: "cost"}}, "UpToDate", metav1.ConditionTrue, "")
		comparison := c.compare(size)
		comparison.print(os.Stdout)
		comparisons = append(comparisons, comparison)
	}
	small, large := comparisons[0], lo.LastOrEmpty(comparisons)
	if len(comparisons) > 1 {
		printCostGrowth(os.Stdout, small, large)
	}
	b.ReportMetric(0, "ns/op")
	for _, measure := range costMeasures {
		if measure.metric != "" {
			b.ReportMetric(spreadOf(large.paired(measure, ratioOf)).median, measure.metric+"-ratio")
		}
	}
	b.ReportMetric(spreadOf(large.ratiosTogether()).median, "idle-cpu-together-ratio")
}

func costSizes() []int {
	full := nodeCountOr(costNodes)
	if *costFullOnly {
		return []int{full}
	}
	return lo.Uniq([]int{max(1, full/10), full})
}

func newCostCluster(b *testing.B) *costCluster {
	env := start(b, sandbox.Options{ControllerStopped: true})
	stock, err := tools.StockController(env.Context, env.Root, io.Discard)
	env.Expect(err).NotTo(HaveOccurred())
	c := &costCluster{Environment: env, stock: stock, ours: env.Controller.Binary()}

	// Stock passes the template on as it is, and its nodes join all the same.
	class := objects.NodeClass("cost")
	class.Spec.UserData = new("## template: karpenter\n#!/bin/bash\necho {{ .ClusterName }} {{ .NodePool }} {{ .Kubelet.MaxPods }}\n")
	standingPool := objects.NodePool("standing", class)
	// Upstream tags one instance a second, which would keep a new fleet from being idle for a quarter of an hour.
	standingPool.Spec.Template.Annotations = map[string]string{awsv1.AnnotationInstanceTagged: "true", awsv1.AnnotationClusterNameTaggedCompatability: "true"}
	c.rollingPool = objects.NodePool("rolling", class)
	c.standing = objects.Deployment("standing", 0, objects.InPool(standingPool))
	c.rolling = objects.Deployment("rolling", 0, objects.InPool(c.rollingPool))
	env.ExpectApplied(class, standingPool, c.rollingPool, c.standing, c.rolling)

	env.Expect(env.AWS.CreateGroup(simaws.GroupOptions{Name: "system", Size: 2})).Error().NotTo(HaveOccurred())
	env.Expect(env.AWS.CreateNodeGroup(simaws.NodeGroupOptions{Name: "critical", Size: 2})).Error().NotTo(HaveOccurred())
	c.policies = policyOfEachKind(class.Name, v1alpha1.NodeGroupSelector{
		AutoScalingGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: "system"}},
		ManagedNodeGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: "critical"}},
	})
	env.ExpectApplied(c.policies...)
	c.swapTo(c.ours)
	for _, policy := range c.policies {
		env.EventuallyExpectCondition(policy, "Ready", metav1.ConditionTrue, "")
	}
	return c
}

// policyOfEachKind governs every pool, class and group. The window stays open, and the cluster awake, for twelve hours.
func policyOfEachKind(class string, groups v1alpha1.NodeGroupSelector) []client.Object {
	name := metav1.ObjectMeta{Name: "cost"}
	dailyIn := func(hours int) string { return fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+hours)%24) }
	return []client.Object{
		&v1alpha1.DriftPolicy{ObjectMeta: name, Spec: v1alpha1.DriftPolicySpec{
			Maintenance: &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: dailyIn(0), Duration: "13h"}}},
			Cordon:      &v1alpha1.DriftCordon{},
			Force:       &v1alpha1.DriftForce{After: "24h"},
		}},
		// Node groups wait for this long on a first release.
		&v1alpha1.AMIPolicy{ObjectMeta: name, Spec: v1alpha1.AMIPolicySpec{Health: v1alpha1.ReleaseHealth{JoinTimeout: "1m"}}},
		&v1alpha1.NodeGroupBinding{ObjectMeta: name, Spec: v1alpha1.NodeGroupBindingSpec{
			NodeClassRef: v1alpha1.NameReference{Name: class}, NodeGroupSelector: groups,
		}},
		&v1alpha1.TurndownSchedule{ObjectMeta: name, Spec: v1alpha1.TurndownScheduleSpec{
			Sleep: dailyIn(13), Wake: dailyIn(14), NodePoolSelector: &metav1.LabelSelector{}, NodeGroupSelector: groups,
		}},
	}
}

// growTo adds nodes in steps. Upstream terminates an instance that no NodeClaim names after 30 s, and with hundreds
// launched at once a small control plane can take longer than that to record them.
func (c *costCluster) growTo(size int) {
	const step = 100
	for int(*c.standing.Spec.Replicas) < size {
		c.ExpectPatched(c.standing, func() { *c.standing.Spec.Replicas = min(*c.standing.Spec.Replicas+step, int32(size)) })
		c.EventuallyExpectReady(c.standing)
	}
	c.EventuallyExpectNodes(c.standing.Spec.Template.Spec.NodeSelector, size)
}

// compare alternates which controller goes first, so that over an even number of rounds a cluster that slows with age favours neither.
func (c *costCluster) compare(size int) costComparison {
	comparison := costComparison{nodes: size}
	for round := range *costRounds {
		for turn := range 2 {
			if turn == round%2 {
				comparison.stock = append(comparison.stock, c.takeTurn(c.stock))
			} else {
				comparison.ours = append(comparison.ours, c.takeTurn(c.ours))
			}
		}
		if round%2 == 0 {
			comparison.together = append(comparison.together, c.idleTogether(round%4 == 0))
		}
	}
	return comparison
}

func (c *costCluster) swapTo(binary string) {
	c.StopController()
	c.configure(binary)
	c.StartController()
}

func (c *costCluster) configure(binary string) {
	// Renewals of the Lease would hide the writes that are being counted.
	c.Controller.Configure(sandbox.ControllerOptions{Binary: binary, Env: map[string]string{
		"DISABLE_LEADER_ELECTION": "true",
		"ENABLE_PROFILING":        strconv.FormatBool(*costProfiles != ""),
	}})
}
