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

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

// BenchmarkNodeGroupSync times the way from a new image in status.amis to AWS's receiving the launch template version,
// with the poll at its default of a minute. The target is 5 s.
func BenchmarkNodeGroupSync(b *testing.B) {
	const name, releases = "sync", 10
	env := start(b, sandbox.Options{})
	class := bindGroups(env, name, 1)
	created := make(chan time.Time, 1)
	env.AWS.Inject(aws.Fault{Operation: "CreateLaunchTemplateVersion", After: func(aws.Call) { created <- time.Now() }})
	watcher, err := env.Client.Watch(b.Context(), &awsv1.EC2NodeClassList{})
	env.Expect(err).NotTo(HaveOccurred())

	var samples []time.Duration
	for b.Loop() {
		for range releases {
			release, err := env.AWS.Publish(aws.ReleaseOptions{Unlisted: true})
			env.Expect(err).NotTo(HaveOccurred())
			env.ExpectPatched(class, func() { class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@" + release.Version}} })
			for event := range watcher.ResultChan() {
				if seen, ok := event.Object.(*awsv1.EC2NodeClass); ok && slices.ContainsFunc(seen.Status.AMIs, func(ami awsv1.AMI) bool { return ami.ID == release.ImageID() }) {
					break
				}
			}
			inStatus, inAWS := time.Now(), time.Time{}
			env.Eventually(created).Should(Receive(&inAWS))
			samples = append(samples, inAWS.Sub(inStatus))
			env.Eventually(groupfixture.Launches).WithArguments(env.AWS, name+"-0").Should(Equal(release.ImageID()))
		}
	}
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(lo.Max(samples).Seconds()*1000, "max-ms")
}

// BenchmarkNodeGroupIdlePoll counts the AWS calls in one poll of 100 groups that are up to date. The target is 10.
func BenchmarkNodeGroupIdlePoll(b *testing.B) {
	const polls = 10
	env := start(b, sandbox.Options{Env: map[string]string{"NODE_GROUP_POLL_INTERVAL": "1s", "AMI_WATCH_INTERVAL": "0"}})
	bindGroups(env, "idle", 100)

	var perPoll []int
	for b.Loop() {
		env.AWS.ResetCalls()
		env.Eventually(func() int { return len(env.AWS.Calls().To("autoscaling", "DescribeAutoScalingGroups")) }).Should(BeNumerically(">", polls))
		// Each poll starts by listing the groups. Upstream's own calls are counted too, which the median leaves out.
		starts := lo.FilterMap(env.AWS.Calls(), func(call aws.Call, i int) (int, bool) { return i, call.Operation == "DescribeAutoScalingGroups" })
		for i := range polls {
			perPoll = append(perPoll, starts[i+1]-starts[i])
		}
	}
	slices.Sort(perPoll)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(perPoll[len(perPoll)/2]), "calls/poll")
}

// bindGroups returns when a binding finds its groups up to date. Every tenth is managed, and the others use a numbered
// version, $Latest and $Default in turn. They share BENCH_NODES instances, at most one each. A freeze keeps those.
func bindGroups(env *environment.Environment, name string, groups int) *awsv1.EC2NodeClass {
	for i := range groups {
		group, size := fmt.Sprint(name, "-", i), lo.Ternary[int32](i < nodeCount(), 1, 0)
		if i%10 == 9 {
			env.Expect(env.AWS.CreateNodeGroup(aws.NodeGroupOptions{Name: group, Size: size, Tags: groupfixture.Marks(name)})).Error().NotTo(HaveOccurred())
			continue
		}
		template := ec2.TemplateReference{Version: []string{"1", ec2.VersionLatest, ec2.VersionDefault}[i%3]}
		env.Expect(env.AWS.CreateGroup(aws.GroupOptions{Name: group, Size: size, Tags: groupfixture.Marks(name), Template: template})).Error().NotTo(HaveOccurred())
	}
	class, binding := objects.NodeClass(name), groupfixture.Binding(name)
	binding.Spec.Maintenance = &v1alpha1.Maintenance{Freezes: []v1alpha1.Freeze{{Start: "2000-01-01T00:00:00Z", End: "2100-01-01T00:00:00Z"}}}
	env.ExpectApplied(class, binding)
	env.EventuallyExpectCondition(binding, v1alpha1.NodeGroupBindingConditionUpToDate, metav1.ConditionTrue, "")
	env.Expect(binding.Status.Groups).To(HaveLen(groups))
	return class
}
