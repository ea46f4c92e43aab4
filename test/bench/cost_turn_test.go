package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

const (
	costLaunches = 5
	costRollSize = 30
	// startLength is the least that a start is given, so that the work that upstream repeats falls alike in every turn.
	startLength = 30 * time.Second
	// nominationLength is how long upstream spares a node that it has just launched for a pod.
	nominationLength = 20 * time.Second
	lookInterval     = 10 * time.Second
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
	turn.startCPU = c.cpuSeconds(c.Controller.PID())
	c.profile("idle", *costIdle, func() { c.watchIdle(&turn) })
	c.profile("launch", profiledWork, func() { c.launch(&turn) })
	c.awaitLook()
	c.profile("roll", profiledWork, func() { c.roll(&turn) })

	c.ExpectPatched(c.rolling, func() { c.rolling.Spec.Replicas = new(int32(0)) })
	c.EventuallyExpectReady(c.rolling)
	for _, claim := range c.rollingClaims() {
		c.ExpectDeleted(&claim)
	}
	c.Eventually(c.rollingClaims).Should(BeEmpty())
	fmt.Printf("%s at %d nodes: %s\n", filepath.Base(binary), *c.standing.Spec.Replicas, turn)
	return turn
}

// settle waits out a start, in which upstream writes to every NodeClaim. It does not scrape, which at size would cost more than the start.
func (c *costCluster) settle() {
	started := time.Now()
	changes := c.watchFromNow(&karpv1.NodeClaimList{})
	defer changes.Stop()
	for {
		select {
		case _, open := <-changes.ResultChan():
			c.Expect(open).To(BeTrue(), "NodeClaims kept changing for as long as a watch lasts")
		case <-time.After(max(quietPeriod, startLength-time.Since(started))):
			return
		}
	}
}

// watchIdle keeps its own scrapes outside the time whose CPU it counts. Memory is a mean, since the heap rises and falls.
func (c *costCluster) watchIdle(turn *costTurn) {
	writes := c.kubernetesWrites()
	c.AWS.ResetCalls()
	started, cpu := time.Now(), c.cpuSeconds(c.Controller.PID())
	var private, resident []float64
	for time.Since(started) < *costIdle {
		privateNow, residentNow := c.memoryMiB()
		private, resident = append(private, privateNow), append(resident, residentNow)
		time.Sleep(min(time.Second, *costIdle-time.Since(started)))
	}
	minutes, calls := costIdle.Minutes(), c.AWS.Calls()
	turn.idleCPU = (c.cpuSeconds(c.Controller.PID()) - cpu) / minutes
	turn.idleWrites = (c.kubernetesWrites() - writes) / minutes
	turn.idleAWSCalls, turn.awsCallsByOperation = float64(len(calls))/minutes, lo.CountValuesBy(calls, simaws.Call.String)
	turn.privateMiB, turn.residentMiB = lo.Mean(private), lo.Mean(resident)
}

// launch times a few pods one at a time, each of which needs a node, and then adds the rest.
func (c *costCluster) launch(turn *costTurn) {
	turn.podToNode = spreadOf(lo.Times(costLaunches, func(int) float64 {
		c.ExpectPatched(c.rolling, func() { *c.rolling.Spec.Replicas++ })
		return c.secondsUntil(c.rollingIsReady)
	})).median
	c.ExpectPatched(c.rolling, func() { *c.rolling.Spec.Replicas = costRollSize })
	c.EventuallyExpectReady(c.rolling)
	c.EventuallyExpectNodes(objects.InPool(c.rollingPool), costRollSize)
}

// awaitLook returns just after upstream has looked for nodes to disrupt, so that the wait for its next look is the same in
// every turn. The sign is its event about a do-not-disrupt node: a scrape would cost as much as several replacements.
func (c *costCluster) awaitLook() {
	time.Sleep(nominationLength - lookInterval)
	nodes := c.EventuallyExpectNodes(c.standing.Spec.Template.Spec.NodeSelector, int(*c.standing.Spec.Replicas))
	node := &nodes[0]
	blocked := c.watchFromNow(&corev1.EventList{}, client.MatchingFields{"involvedObject.name": node.Name, "reason": events.DisruptionBlocked})
	defer blocked.Stop()

	c.ExpectAnnotated(node, karpv1.DoNotDisruptAnnotationKey, "true")
	c.Eventually(blocked.ResultChan()).WithPolling(stopwatchPolling).Should(Receive(HaveField("Object", BeAssignableToTypeOf(&corev1.Event{}))))
	c.ExpectUnannotated(node, karpv1.DoNotDisruptAnnotationKey)
	// The event comes at the start of a look.
	time.Sleep(2 * time.Second)
}

// roll drifts the pool as stock can too, by editing its template.
func (c *costCluster) roll(turn *costTurn) {
	old := lo.Map(c.rollingClaims(), func(claim karpv1.NodeClaim, _ int) string { return claim.Name })

	cpu := c.cpuSeconds(c.Controller.PID())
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
	turn.rollCPU = c.cpuSeconds(c.Controller.PID()) - cpu
}

// watchFromNow leaves out the objects that already exist.
func (c *costCluster) watchFromNow(list client.ObjectList, options ...client.ListOption) watch.Interface {
	c.Expect(c.Client.List(c.Context, list, client.Limit(1))).To(Succeed())
	fromNow := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	changes, err := c.Client.Watch(c.Context, list, fromNow.ApplyOptions(options))
	c.Expect(err).NotTo(HaveOccurred())
	return changes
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
	c.Expect(metrics.Sum("karpenter_cluster_state_synced", nil)).To(Equal(1.0))
	return metrics.Sum(requests, nil) - metrics.Sum(requests, map[string]string{"method": "GET"})
}
