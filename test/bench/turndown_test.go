package bench

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

// BenchmarkTurndown times a pool and a node group from an override to Asleep, for which the target is 60 s at 200 nodes,
// and from the group's nodes being Ready again to the first NodeClaim, for which it is 15 s.
func BenchmarkTurndown(b *testing.B) {
	const closely = 100 * time.Millisecond
	env := start(b, sandbox.Options{})
	system := map[string]string{"role": "system"}
	env.Expect(env.AWS.CreateNodeGroup(simaws.NodeGroupOptions{Name: "system", Size: 2, Labels: system})).Error().NotTo(HaveOccurred())
	_, pool, app := fleet(env, "turndown", nodeCount())
	schedule := &v1alpha1.TurndownSchedule{
		ObjectMeta: metav1.ObjectMeta{Name: "nights"},
		Spec: v1alpha1.TurndownScheduleSpec{
			Sleep: "0 20 * * *", Wake: "0 5 * * *", NodePoolSelector: &metav1.LabelSelector{},
			NodeGroupSelector: v1alpha1.NodeGroupSelector{ManagedNodeGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: "system"}}},
		},
	}
	override := func(state v1alpha1.TurndownState) {
		schedule.Spec.Override = &v1alpha1.TurndownOverride{State: state, Until: v1alpha1.Time(time.Now().Add(time.Hour).Format(time.RFC3339))}
		env.ExpectApplied(schedule)
	}

	var toSleep, toFirstClaim time.Duration
	for b.Loop() {
		env.EventuallyExpectReady(app)
		began := time.Now()
		override(v1alpha1.TurndownStateAsleep)
		env.EventuallyExpectCondition(schedule, v1alpha1.ConditionTypeAsleep, metav1.ConditionTrue, "")
		toSleep += time.Since(began)
		env.EventuallyExpectNodes(nil, 0)

		override(v1alpha1.TurndownStateAwake)
		env.Eventually(env.Nodes).WithArguments(system).WithPolling(closely).Should(HaveLen(2))
		back := time.Now()
		env.Eventually(func() []karpv1.NodeClaim { return env.NodeClaims(objects.InPool(pool)) }).WithPolling(closely).ShouldNot(BeEmpty())
		toFirstClaim += time.Since(back)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(toSleep.Seconds()/float64(b.N), "s-to-asleep")
	b.ReportMetric(toFirstClaim.Seconds()/float64(b.N), "s-to-first-claim")
}
