package bench

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

// BenchmarkHealthVerdict measures from the moment that a canary's pod has failed for unreadyFor, by the start time
// that the kubelet gave it, to the rejection being in the policy's status.
func BenchmarkHealthVerdict(b *testing.B) {
	// This is long enough for three crashes, as the default is.
	const unreadyFor = 40 * time.Second
	env := startWatching(b)
	_, _, app := fleet(env, "fleet", nodeCount())
	policy := governAll(env, 1, v1alpha1.AMIPolicySpec{
		Stages: []v1alpha1.Stage{{Name: "canary", Nodes: new(intstr.FromInt32(1)), Soak: "1h"}},
		Health: v1alpha1.ReleaseHealth{Workloads: &v1alpha1.WorkloadHealth{UnreadyFor: v1alpha1.Duration(unreadyFor.String())}},
	})
	rollout := func() v1alpha1.Rollout { return environment.Current(env, policy).Status.NodeClasses[0] }

	var slowest time.Duration
	for b.Loop() {
		for _, kind := range []symptom.Kind{symptom.Crash, symptom.Unready, symptom.NoNetwork} {
			bad := lo.Must(env.AWS.Publish(simaws.ReleaseOptions{Symptoms: []symptom.Rule{{Pods: kind}}}))
			env.Eventually(rollout).Should(HaveField("Reason", v1alpha1.RolloutAwaitingVerdict))
			pod, found := lo.Find(env.Pods(app), func(pod corev1.Pod) bool { return pod.Status.StartTime != nil && !cluster.PodReady(&pod) })
			env.Expect(found).To(BeTrue())
			env.Eventually(rollout).WithPolling(amiProbe).Should(HaveField("Rejected", ContainElement(HaveField("Name", bad.Version))))
			late := time.Since(pod.Status.StartTime.Add(unreadyFor))
			b.Logf("%s: %s", kind, late)
			env.Expect(late).To(BeNumerically(">=", 0), "no verdict may come early")
			slowest = max(slowest, late)

			env.EventuallyExpectGone(&pod)
			env.EventuallyExpectReady(app)
		}
	}
	b.ReportMetric(slowest.Seconds(), "s-past-unreadyFor")
	env.Expect(slowest).To(BeNumerically("<=", 5*time.Second))
}
