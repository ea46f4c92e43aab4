package amirollout_test

import (
	"strings"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

var env *environment.Environment

var settings = map[string]string{"AMI_WATCH_INTERVAL": "1s", "BATCH_IDLE_DURATION": "100ms"}

func TestAMIRollout(t *testing.T) { environment.RunSuite(t, "AMI rollout") }

var _ = BeforeSuite(func() {
	env = environment.Start(sandbox.Options{Env: settings})
	Expect(env.AWS.IAM.Enforce(iam.KarpenterPolicy)).To(Succeed())
})

var _ = AfterEach(func() {
	env.AWS.ClearFaults()
	env.AWS.EC2.SetInsufficientCapacity()
	env.Kubelet.KeepFromJoining(nil)
	Expect(env.AWS.Calls().Denied()).To(BeEmpty(), "stock Karpenter's IAM policy is enough")
})

// apply also removes the objects after the spec, in the opposite order. Each spec has names of its own, so none waits for that.
func apply(all ...client.Object) {
	GinkgoHelper()
	env.ExpectApplied(all...)
	for _, object := range all {
		DeferCleanup(env.ExpectDeleted, object)
	}
}

// reconfigure restarts the controller with further settings, until the end of the spec.
func reconfigure(more map[string]string) {
	restart := func(settings map[string]string) {
		env.Controller.Configure(sandbox.ControllerOptions{Env: settings})
		env.RestartController()
	}
	restart(lo.Assign(settings, more))
	DeferCleanup(restart, settings)
}

func publish(options simaws.ReleaseOptions) simaws.Release {
	GinkgoHelper()
	published, err := env.AWS.Publish(options)
	Expect(err).NotTo(HaveOccurred())
	return published
}

// polls returns when the watcher has polled at least twice more.
func polls() {
	GinkgoHelper()
	reconciles := func() float64 {
		return env.Metric("controller_runtime_reconcile_total", map[string]string{"controller": "nodeclass.releasewatch"})
	}
	before, since := reconciles(), time.Now()
	Eventually(func() bool { return reconciles() >= before+3 && time.Since(since) > 2*time.Second }).Should(BeTrue())
}

// fixture is a class and a policy for it. Its nodes have ten minutes to join until a spec calls expireJoins, so a slow machine fails none.
type fixture struct {
	class  *awsv1.EC2NodeClass
	policy *v1alpha1.AMIPolicy
}

var fixtureNames []string

func newFixture(name, alias string) *fixture {
	GinkgoHelper()
	Expect(fixtureNames).NotTo(ContainElement(name), "choose another name: the class would resume the revisions of an earlier spec")
	fixtureNames = append(fixtureNames, name)
	class := objects.NodeClass(name)
	class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: alias}}
	return &fixture{class: class, policy: &v1alpha1.AMIPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.AMIPolicySpec{NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels}},
	}}
}

func (f *fixture) withCanary(soak v1alpha1.Duration) *fixture {
	f.policy.Spec.Stages = []v1alpha1.Stage{{Name: "canary", Soak: soak, NodePoolSelector: metav1.LabelSelector{MatchLabels: map[string]string{"ring": "canary"}}}}
	return f
}

// pool is static. One whose name starts with canary is in that stage.
func (f *fixture) pool(name string, nodes int) *karpv1.NodePool {
	pool := objects.StaticNodePool(f.class.Name+"-"+name, f.class, nodes)
	pool.Labels["ring"], _, _ = strings.Cut(name, "-")
	return pool
}

// start returns when the class and its pools are on the latest release. The policy comes first: upstream's cache may hold an older one.
func (f *fixture) start(pools ...*karpv1.NodePool) {
	GinkgoHelper()
	apply(f.policy)
	env.EventuallyExpectCondition(f.policy, status.ConditionReady, metav1.ConditionTrue, "")
	apply(f.class)
	env.EventuallyExpectCondition(f.class, status.ConditionReady, metav1.ConditionTrue, "")
	for _, pool := range pools {
		apply(pool)
	}
	for _, pool := range pools {
		env.EventuallyExpectNodes(objects.InPool(pool), int(lo.FromPtr(pool.Spec.Replicas)))
	}
	f.await(v1alpha1.RolloutUpToDate)
}

func (f *fixture) rollout() v1alpha1.Rollout {
	return lo.FirstOrEmpty(environment.Current(env, f.policy).Status.NodeClasses)
}

func (f *fixture) await(reason v1alpha1.RolloutReason) v1alpha1.Rollout {
	GinkgoHelper()
	var rollout v1alpha1.Rollout
	Eventually(func() string {
		rollout = f.rollout()
		return string(rollout.Reason) + ": " + rollout.Message
	}).Should(HavePrefix(string(reason) + ":"))
	return rollout
}

func (f *fixture) awaitRejection(name string, reason v1alpha1.RejectionReason) {
	GinkgoHelper()
	Eventually(f.rollout).Should(HaveField("Rejected", ContainElement(And(HaveField("Name", name), HaveField("Reason", reason)))))
}

func (f *fixture) edit(edit func(*v1alpha1.AMIPolicySpec)) {
	GinkgoHelper()
	env.ExpectPatched(f.policy, func() { edit(&f.policy.Spec) })
}

func (f *fixture) expireJoins() {
	f.edit(func(spec *v1alpha1.AMIPolicySpec) { spec.Health.JoinTimeout = "1s" })
}

func (f *fixture) statusAMIs() []string {
	return lo.UniqMap(environment.Current(env, f.class).Status.AMIs, func(ami awsv1.AMI, _ int) string { return ami.ID })
}

func (f *fixture) metric(name string, labels map[string]string) func() float64 {
	return func() float64 {
		return env.Metric("karpenter_lifecycle_ami_"+name, lo.Assign(labels, map[string]string{"nodeclass": f.class.Name}))
	}
}

func (f *fixture) ami(verb string, args ...string) string {
	GinkgoHelper()
	output, err := env.Plugin(append([]string{"ami", verb, f.policy.Name}, args...)...)
	Expect(err).NotTo(HaveOccurred())
	return output
}

func scale(pool *karpv1.NodePool, nodes int64) {
	GinkgoHelper()
	env.ExpectPatched(pool, func() { pool.Spec.Replicas = &nodes })
}

// imagesOf polls the images of a pool's NodeClaims.
func imagesOf(pool *karpv1.NodePool) func() []string {
	return func() []string {
		return lo.Map(env.NodeClaims(objects.InPool(pool)), func(claim karpv1.NodeClaim, _ int) string { return claim.Status.ImageID })
	}
}

// everLaunched returns the image of every instance that a pool has had.
func everLaunched(pool *karpv1.NodePool) []string {
	return lo.FilterMap(env.AWS.Instances(), func(instance simaws.Instance, _ int) (string, bool) {
		return instance.ImageID, instance.Tags[karpv1.NodePoolLabelKey] == pool.Name
	})
}

func driftedIn(pool *karpv1.NodePool) func() int {
	return func() int {
		return lo.CountBy(env.NodeClaims(objects.InPool(pool)), func(claim karpv1.NodeClaim) bool {
			return claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted)
		})
	}
}
