// Package nodegroup_test runs the shipped controller, under the shipped IAM policy, on groups with real pods and
// PodDisruptionBudgets. The many ways in which a roll can go wrong are in pkg/controllers/nodegroupbinding's tests.
package nodegroup_test

import (
	"fmt"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

var env *environment.Environment

func TestNodeGroups(t *testing.T) { environment.RunSuite(t, "NodeGroups") }

var _ = BeforeSuite(func() {
	env = environment.Start(sandbox.Options{Env: map[string]string{"NODE_GROUP_POLL_INTERVAL": "1s", "AMI_WATCH_INTERVAL": "1s"}})
	Expect(groupfixture.Enforce(env.AWS, env.Root)).To(Succeed())
})

var _ = BeforeEach(func() { env.AWS.ResetCalls() })

var _ = AfterEach(func() {
	Expect(env.AWS.Calls().Denied()).To(BeEmpty())
	env.AWS.ClearFaults()
	env.Kubelet.KeepFromJoining(nil)
})

// fixture is a group with a pod on each node, a budget that allows one to be down, and a binding. All have one name.
type fixture struct {
	name    string
	size    int
	first   aws.Release
	class   *awsv1.EC2NodeClass
	binding *v1alpha1.NodeGroupBinding
	app     *appsv1.Deployment
	ready   *cluster.ReadyWatcher
	drains  func() []int
}

func newFixture(name string, size int) *fixture {
	f := &fixture{name: name, size: size, first: env.AWS.Recommended(aws.AL2023), class: objects.NodeClass(name), binding: groupfixture.Binding(name)}
	f.class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@" + f.first.Version}}
	f.app = objects.Deployment(name, size, groupfixture.Marks(name))
	return f
}

func (f *fixture) startSelfManaged() *fixture {
	GinkgoHelper()
	marks := groupfixture.Marks(f.name)
	Expect(env.AWS.CreateGroup(aws.GroupOptions{Name: f.name, Size: int32(f.size), Tags: marks, Labels: marks})).Error().NotTo(HaveOccurred())
	DeferCleanup(env.AWS.AutoScaling.Delete, f.name)
	return f.start()
}

func (f *fixture) start() *fixture {
	GinkgoHelper()
	env.ExpectApplied(f.class, f.app, objects.PDB(f.app, 1))
	env.EventuallyExpectCondition(f.class, awsv1.ConditionTypeAMIsReady, metav1.ConditionTrue, "")
	env.ExpectApplied(f.binding)
	DeferCleanup(func() {
		env.ExpectDeleted(f.binding, f.app)
		env.EventuallyExpectGone(f.binding)
	})
	env.EventuallyExpectReady(f.app)
	f.await(v1alpha1.NodeGroupUpToDate)
	f.ready, f.drains = env.WatchReady(f.app), groupfixture.WatchDrains(env.Context, env.AWS, env.Client, f.name)
	return f
}

// release moves the class to a new release, and returns its standard image.
func (f *fixture) release(options aws.ReleaseOptions) string {
	GinkgoHelper()
	options.Unlisted = true
	release, err := env.AWS.Publish(options)
	Expect(err).NotTo(HaveOccurred())
	env.ExpectPatched(f.class, func() { f.class.Spec.AMISelectorTerms[0].Alias = "al2023@" + release.Version })
	return release.ImageID()
}

func (f *fixture) status() v1alpha1.NodeGroupStatus {
	return lo.FirstOrEmpty(environment.Current(env, f.binding).Status.Groups)
}

func (f *fixture) await(reason v1alpha1.NodeGroupReason) (status v1alpha1.NodeGroupStatus) {
	GinkgoHelper()
	Eventually(func() v1alpha1.NodeGroupStatus { status = f.status(); return status }).Should(HaveField("Reason", reason))
	return status
}

// expectRolledTo waits until the group runs an image, and checks that the service kept within its budget on the way.
func (f *fixture) expectRolledTo(image string) {
	GinkgoHelper()
	Eventually(f.status).Should(And(HaveField("Reason", v1alpha1.NodeGroupUpToDate), HaveField("CurrentAMI", image), HaveField("LaunchHook", false)))
	env.EventuallyExpectReady(f.app)
	for _, node := range env.EventuallyExpectNodes(groupfixture.Marks(f.name), f.size) {
		Expect(env.Kubelet.ImageOf(node.Name)).To(Equal(image))
	}
	Expect(f.ready.Lowest()).To(BeNumerically(">=", f.size-1))
}

func (f *fixture) versions() []ec2.LaunchTemplateVersion {
	template, _, err := env.AWS.EC2.Resolve(groupfixture.Group(env.AWS, f.name).Template)
	Expect(err).NotTo(HaveOccurred())
	return template.Versions
}

func windowAt(opens time.Time) *v1alpha1.Maintenance {
	return &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: fmt.Sprintf("%d %d * * *", opens.UTC().Minute(), opens.UTC().Hour()), Duration: "4h"}}}
}
