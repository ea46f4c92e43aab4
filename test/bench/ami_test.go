package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const (
	amiPoll = 2 * time.Second
	// amiProbe is how often a measured wait looks, and so its resolution.
	amiProbe = 20 * time.Millisecond
)

func startWatching(b *testing.B) *environment.Environment {
	b.Helper()
	return start(b, sandbox.Options{Env: map[string]string{"AMI_WATCH_INTERVAL": amiPoll.String()}})
}

// governAll returns when a policy has taken over this many classes.
func governAll(env *environment.Environment, classes int, spec v1alpha1.AMIPolicySpec) *v1alpha1.AMIPolicy {
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: spec}
	env.ExpectApplied(policy)
	env.Eventually(func() []v1alpha1.Rollout { return environment.Current(env, policy).Status.NodeClasses }).
		Should(And(HaveLen(classes), HaveEach(HaveField("Reason", v1alpha1.RolloutUpToDate))))
	return policy
}

// BenchmarkAMIAdoption measures from a publication just after a poll, the worst case, to status.amis.
func BenchmarkAMIAdoption(b *testing.B) {
	env := startWatching(b)
	class, pool, _ := fleet(env, "fleet", nodeCount())
	// Every node is marked as drifted, but the fleet stays the same for each round.
	env.ExpectPatched(pool, func() { pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}} })
	governAll(env, 1, v1alpha1.AMIPolicySpec{})

	var slowest time.Duration
	for b.Loop() {
		for range 5 {
			env.AWS.ResetCalls()
			env.Eventually(func() simaws.Calls { return env.AWS.Calls().To("ec2", "DescribeImages") }).WithPolling(amiProbe).ShouldNot(BeEmpty())
			next, published := lo.Must(env.AWS.Publish(simaws.ReleaseOptions{})), time.Now()
			env.Eventually(func() []awsv1.AMI { return environment.Current(env, class).Status.AMIs }).WithPolling(amiProbe).
				Should(ContainElement(HaveField("ID", next.ImageID())))
			slowest = max(slowest, time.Since(published))
		}
	}
	b.ReportMetric((slowest - amiPoll).Seconds(), "s-past-one-poll")
	env.Expect(slowest).To(BeNumerically("<=", amiPoll+2*time.Second))
}

// BenchmarkAMIRollback measures from the moment that the deciding node has failed to the deletion of the last broken claim,
// which follows the return of launches to the stable release.
func BenchmarkAMIRollback(b *testing.B) {
	const joinTimeout = 10 * time.Second
	env := startWatching(b)
	class, _, _ := fleet(env, "fleet", nodeCount())
	policy := governAll(env, 1, v1alpha1.AMIPolicySpec{
		Stages: []v1alpha1.Stage{{Name: "canary", NodePoolSelector: metav1.LabelSelector{MatchLabels: map[string]string{"name": "canary"}}}},
		Health: v1alpha1.ReleaseHealth{JoinTimeout: v1alpha1.Duration(joinTimeout.String()), MaxFailedNodes: 2},
	})
	canary := objects.StaticNodePool("canary", class, 0)
	env.ExpectApplied(canary)

	var slowest time.Duration
	for b.Loop() {
		bad := lo.Must(env.AWS.Publish(simaws.ReleaseOptions{Broken: true}))
		broken := func() []karpv1.NodeClaim {
			return lo.Filter(env.NodeClaims(objects.InPool(canary)), func(claim karpv1.NodeClaim, _ int) bool {
				return claim.Status.ImageID == bad.ImageID() && claim.DeletionTimestamp == nil
			})
		}
		env.EventuallyExpectCondition(policy, v1alpha1.AMIPolicyConditionProgressing, metav1.ConditionTrue, string(v1alpha1.RolloutAwaitingNodes))
		env.ExpectPatched(canary, func() { canary.Spec.Replicas = new(int64(2)) })
		env.Eventually(broken).Should(HaveLen(2))
		deciding := lo.Latest(lo.Map(broken(), func(claim karpv1.NodeClaim, _ int) time.Time {
			return claim.StatusConditions().Get(karpv1.ConditionTypeLaunched).LastTransitionTime.Add(joinTimeout)
		})...)
		env.Eventually(func() bool {
			return environment.Current(env, policy).Status.NodeClasses[0].Candidate == nil && len(broken()) == 0
		}).
			WithPolling(amiProbe).Should(BeTrue())
		slowest = max(slowest, time.Since(deciding))

		env.ExpectPatched(canary, func() { canary.Spec.Replicas = new(int64(0)) })
		env.Eventually(func() []karpv1.NodeClaim { return env.NodeClaims(objects.InPool(canary)) }).Should(BeEmpty())
	}
	b.ReportMetric(slowest.Seconds(), "s-to-roll-back")
	env.Expect(slowest).To(BeNumerically("<=", 5*time.Second))
}

// BenchmarkAMICalls counts the SSM and image calls of a poll, which must not grow with nodes or with classes on one alias.
func BenchmarkAMICalls(b *testing.B) {
	const classes = 50
	env := startWatching(b)
	few := min(10, nodeCount())
	_, pool, app := fleet(env, "fleet", few)
	governAll(env, 1, v1alpha1.AMIPolicySpec{})
	base := callsPerPoll(env)

	env.ExpectPatched(app, func() { app.Spec.Replicas = new(int32(nodeCount())) })
	env.EventuallyExpectNodes(objects.InPool(pool), nodeCount())
	withNodes := callsPerPoll(env)

	for i := range classes - 1 {
		env.ExpectApplied(objects.NodeClass(fmt.Sprint("class-", i)))
	}
	governAll(env, classes, v1alpha1.AMIPolicySpec{})
	env.Eventually(func(g Gomega) {
		list := &awsv1.EC2NodeClassList{}
		g.Expect(env.Client.List(env.Context, list)).To(Succeed())
		g.Expect(list.Items).To(HaveEach(HaveField("Status.AMIs", Not(BeEmpty()))))
	}).Should(Succeed())
	var withClasses int
	for b.Loop() {
		withClasses = callsPerPoll(env)
	}
	b.ReportMetric(float64(base), "calls/poll-at-first")
	b.ReportMetric(float64(withNodes), "calls/poll-all-nodes")
	b.ReportMetric(float64(withClasses), "calls/poll-50-classes")
	env.Expect([]int{withNodes, withClasses}).To(HaveEach(base))
}

// callsPerPoll returns the most calls in any of five whole polls, which it tells apart by the quiet between them.
func callsPerPoll(env *environment.Environment) int {
	env.AWS.ResetCalls()
	var polls []int
	env.Eventually(func() int {
		polls = nil
		var last time.Time
		for _, call := range env.AWS.Calls() {
			if call.Service != "ssm" && call.Operation != "DescribeImages" {
				continue
			}
			if call.Time.Sub(last) > amiPoll/2 {
				polls = append(polls, 0)
			}
			polls[len(polls)-1]++
			last = call.Time
		}
		return len(polls)
	}).Should(BeNumerically(">=", 7))
	return slices.Max(polls[1:6])
}
