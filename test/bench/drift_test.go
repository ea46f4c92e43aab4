package bench

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const restPeriod = 5 * time.Second

// BenchmarkDriftRequest times how long a watcher waits for Drifted to follow an annotation. Each sample includes the write.
//
//   - node: each Node is annotated in turn, and then each is withdrawn.
//   - pool: one annotation on the NodePool, so that every node changes at once.
//   - scheduled: from the moment that a time on the NodePool is reached.
//   - template: an edit to the NodePool's template, which is upstream's own drift and so the floor for a whole pool.
func BenchmarkDriftRequest(b *testing.B) {
	env := start(b, sandbox.Options{})
	_, pool, _ := fleet(env, "drift", nodeCount())
	// With a budget of zero the same nodes serve every sample.
	env.ExpectPatched(pool, func() { pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}} })
	nodes := env.Nodes(objects.InPool(pool))
	all := lo.Map(env.NodeClaims(objects.InPool(pool)), func(claim karpv1.NodeClaim, _ int) string { return claim.Status.NodeName })
	changes := watchDrift(b.Context(), env)

	samples := map[string][]time.Duration{}
	await := func(name string, drifted bool, from time.Time, affected []string) {
		for _, at := range changes.await(env, affected, drifted) {
			samples[name] = append(samples[name], at.Sub(from))
		}
	}
	measure := func(name string, object client.Object, value string, from time.Time, affected ...string) {
		env.ExpectAnnotated(object, apis.DriftRequestedAnnotationKey, value)
		await(name, value != "false", from, affected)
	}
	editTemplate := func(name string, annotations map[string]string, from time.Time) {
		env.ExpectPatched(pool, func() { pool.Spec.Template.Annotations = annotations })
		await(name, annotations != nil, from, all)
	}
	// Each change to the whole pool leaves events to be written, which are not the next one's cost.
	rested := func() time.Time {
		time.Sleep(restPeriod)
		return time.Now()
	}
	for b.Loop() {
		for _, node := range nodes {
			measure("node", &node, "true", time.Now(), node.Name)
		}
		for _, node := range nodes {
			measure("node-withdrawn", &node, "false", time.Now(), node.Name)
		}
		measure("pool", pool, "true", rested(), all...)
		measure("pool-withdrawn", pool, "false", rested(), all...)
		due := time.Now().Add(restPeriod)
		measure("scheduled", pool, due.Format(time.RFC3339Nano), due, all...)
		measure("pool-withdrawn", pool, "false", rested(), all...)
		editTemplate("template", map[string]string{"edited": "true"}, rested())
		editTemplate("template-reverted", nil, rested())
	}
	b.ReportMetric(0, "ns/op")
	for name, durations := range samples {
		slices.Sort(durations)
		for label, quantile := range map[string]float64{"p50": 0.5, "p99": 0.99} {
			b.ReportMetric(durations[int(math.Ceil(quantile*float64(len(durations))))-1].Seconds()*1000, name+"-"+label+"-ms")
		}
	}
}

// driftChanges holds, for each node, whether it is Drifted and when a watch delivered that.
type driftChanges struct {
	mu      sync.Mutex
	drifted map[string]bool
	since   map[string]time.Time
}

func watchDrift(ctx context.Context, env *environment.Environment) *driftChanges {
	changes := &driftChanges{drifted: map[string]bool{}, since: map[string]time.Time{}}
	watcher, err := env.Client.Watch(ctx, &karpv1.NodeClaimList{})
	env.Expect(err).NotTo(HaveOccurred())
	go func() {
		for event := range watcher.ResultChan() {
			if claim, ok := event.Object.(*karpv1.NodeClaim); ok {
				changes.record(claim.Status.NodeName, claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted))
			}
		}
	}()
	return changes
}

func (c *driftChanges) record(node string, drifted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drifted[node] != drifted {
		c.drifted[node], c.since[node] = drifted, time.Now()
	}
}

func (c *driftChanges) await(g Gomega, nodes []string, drifted bool) (times []time.Time) {
	g.Eventually(func() []time.Time {
		c.mu.Lock()
		defer c.mu.Unlock()
		times = lo.FilterMap(nodes, func(node string, _ int) (time.Time, bool) { return c.since[node], c.drifted[node] == drifted })
		return times
	}).WithPolling(20 * time.Millisecond).Should(HaveLen(len(nodes)))
	return times
}
