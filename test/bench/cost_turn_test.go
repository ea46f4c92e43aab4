package bench

import (
	"strconv"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

const (
	costRollSize     = 10
	quietPeriod      = 10 * time.Second
	stopwatchPolling = 50 * time.Millisecond
)

// A costTurn is what one start of a controller cost.
type costTurn struct {
	privateMiB, residentMiB, rollPrivateMiB float64
	// These are rates per minute while idle.
	idleCPU, idleWrites, idleAWSCalls float64
	awsCallsByOperation               map[string]int
	// These are in seconds.
	podToNode, driftToReplacement, startCPU, rollCPU float64
}

func (c *costCluster) takeTurn(binary string) (turn costTurn) {
	c.swapTo(binary)
	c.settle()
	turn.startCPU = c.cpuSeconds()
	c.profile("idle", *costIdle, func() { c.watchIdle(&turn) })
	c.profile("launch", profiledWork, func() { c.launch(&turn) })
	c.profile("roll", profiledWork, func() { c.roll(&turn) })

	c.ExpectPatched(c.rolling, func() { c.rolling.Spec.Replicas = new(int32(0)) })
	c.EventuallyExpectReady(c.rolling)
	for _, claim := range c.rollingClaims() {
		c.ExpectDeleted(&claim)
	}
	c.Eventually(c.rollingClaims).Should(BeEmpty())
	return turn
}

// settle waits out a start, in which upstream writes to every NodeClaim. It does not scrape, which at size would cost more than the start.
func (c *costCluster) settle() {
	var claims karpv1.NodeClaimList
	c.Expect(c.Client.List(c.Context, &claims, client.Limit(1))).To(Succeed())
	changes, err := c.Client.Watch(c.Context, &claims, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: claims.ResourceVersion}})
	c.Expect(err).NotTo(HaveOccurred())
	defer changes.Stop()
	for {
		select {
		case _, open := <-changes.ResultChan():
			c.Expect(open).To(BeTrue(), "NodeClaims kept changing for as long as a watch lasts")
		case <-time.After(quietPeriod):
			return
		}
	}
}

// watchIdle keeps its own scrapes outside the time whose CPU it counts. Memory is a mean, since the heap rises and falls.
func (c *costCluster) watchIdle(turn *costTurn) {
	c.Expect(c.Metric("karpenter_cluster_state_synced", nil)).To(Equal(1.0))
	writes := c.kubernetesWrites()
	c.AWS.ResetCalls()
	started, cpu := time.Now(), c.cpuSeconds()
	var private, resident []float64
	for time.Since(started) < *costIdle {
		privateNow, residentNow := c.memoryMiB()
		private, resident = append(private, privateNow), append(resident, residentNow)
		time.Sleep(min(time.Second, *costIdle-time.Since(started)))
	}
	minutes, calls := costIdle.Minutes(), c.AWS.Calls()
	turn.idleCPU = (c.cpuSeconds() - cpu) / minutes
	turn.idleWrites = (c.kubernetesWrites() - writes) / minutes
	turn.idleAWSCalls, turn.awsCallsByOperation = float64(len(calls))/minutes, lo.CountValuesBy(calls, simaws.Call.String)
	turn.privateMiB, turn.residentMiB = lo.Mean(private), lo.Mean(resident)
}

// launch adds pods one at a time, each of which needs a node.
func (c *costCluster) launch(turn *costTurn) {
	turn.podToNode = spreadOf(lo.Times(costRollSize, func(int) float64 {
		c.ExpectPatched(c.rolling, func() { *c.rolling.Spec.Replicas++ })
		return c.secondsUntil(c.rollingIsReady)
	})).median
	c.EventuallyExpectNodes(objects.InPool(c.rollingPool), costRollSize)
}

// roll drifts the pool as stock can too, by editing its template.
func (c *costCluster) roll(turn *costTurn) {
	old := lo.Map(c.rollingClaims(), func(claim karpv1.NodeClaim, _ int) string { return claim.Name })
	// Upstream looks for drift every ten seconds. Starting just after a look keeps that wait the same in every turn.
	looks := func() float64 {
		return c.Metric("controller_runtime_reconcile_total", map[string]string{"controller": "disruption"})
	}
	c.Eventually(looks).WithPolling(5 * stopwatchPolling).Should(BeNumerically(">", looks()))

	cpu := c.cpuSeconds()
	c.ExpectPatched(c.rollingPool, func() {
		c.rollingPool.Spec.Template.Annotations = map[string]string{"roll": strconv.FormatInt(c.rollingPool.Generation, 10)}
	})
	left := func() int {
		return lo.CountBy(c.rollingClaims(), func(claim karpv1.NodeClaim) bool { return lo.Contains(old, claim.Name) })
	}
	// Only the first is timed. The whole roll varies by ten seconds at a time, with how many looks it happens to need.
	turn.driftToReplacement = c.secondsUntil(func() bool { return left() < len(old) })
	var private []float64
	c.Eventually(func() int {
		now, _ := c.memoryMiB()
		private = append(private, now)
		return left()
	}).Should(BeZero())
	turn.rollPrivateMiB = lo.Mean(private)
	c.EventuallyExpectReady(c.rolling)
	turn.rollCPU = c.cpuSeconds() - cpu
}

func (c *costCluster) secondsUntil(reached func() bool) float64 {
	started := time.Now()
	c.Eventually(reached).WithPolling(stopwatchPolling).Should(BeTrue())
	return time.Since(started).Seconds()
}

func (c *costCluster) rollingIsReady() bool {
	return cluster.RolledOut(c.Context, c.Client, c.rolling) == nil
}

// rollingClaims reads the API server's cache, where a list of a few does not cost a read of the whole fleet.
func (c *costCluster) rollingClaims() []karpv1.NodeClaim {
	var claims karpv1.NodeClaimList
	cached := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	c.Expect(c.Client.List(c.Context, &claims, cached, client.MatchingLabels(objects.InPool(c.rollingPool)))).To(Succeed())
	return claims.Items
}

func (c *costCluster) kubernetesWrites() float64 {
	const requests = "client_go_request_total"
	metrics, err := c.Controller.Metrics(c.Context)
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(metrics).To(HaveKey(requests))
	return metrics.Sum(requests, nil) - metrics.Sum(requests, map[string]string{"method": "GET"})
}

func (c *costCluster) memoryMiB() (private, resident float64) {
	status, err := c.process().NewStatus()
	c.Expect(err).NotTo(HaveOccurred())
	return float64(status.RssAnon) / (1 << 20), float64(status.VmRSS) / (1 << 20)
}

func (c *costCluster) cpuSeconds() float64 {
	stat, err := c.process().Stat()
	c.Expect(err).NotTo(HaveOccurred())
	return stat.CPUTime()
}

func (c *costCluster) process() procfs.Proc {
	process, err := procfs.NewProc(c.Controller.PID())
	c.Expect(err).NotTo(HaveOccurred())
	return process
}
