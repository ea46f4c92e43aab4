package amirollout_test

import (
	"os"
	"path/filepath"
	"time"

	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
)

var _ = Describe("The emergency exit", func() {
	It("hurries a release through a freeze, keeps it out whatever Git does, and lets it back in", func() {
		f, stable := newFixture("emergency", "al2023@latest"), env.AWS.Recommended(simaws.AL2023)
		f.policy.Spec.MinimumAge, f.policy.Spec.Blocked = "3d", []v1alpha1.ImagePattern{"v20200101"}
		// The next window is in the year 10000, which no status can hold.
		f.policy.Spec.Maintenance = &v1alpha1.Maintenance{
			Windows: []v1alpha1.Window{{Schedule: "0 2 * * SAT", Duration: "4h"}},
			Freezes: []v1alpha1.Freeze{{Start: v1alpha1.Time(words.Time(time.Now().Add(-time.Hour))), End: "9999-12-31T23:59:59Z"}},
		}
		pool := f.pool("main", 1)
		f.start(pool)
		next := publish(simaws.ReleaseOptions{})
		f.revision(next.Version, v1alpha1.RevisionWaiting)

		Expect(f.ami("expedite")).To(MatchRegexp(`(?s)NodePool/%s +1 +%s.* %s .*AMIPolicy emergency is frozen.*expedite emergency %[3]s --now`, pool.Name, stable.Version, next.Version))
		f.await(v1alpha1.RolloutAwaitingWindow)
		Expect(f.ami("expedite", next.Version, "--now")).NotTo(ContainSubstring("Delayed by"))
		Eventually(imagesOf(pool)).Should(ConsistOf(next.ImageID()))
		Expect(env.Plugin("status")).To(ContainSubstring("AMIPolicy emergency is urgent until"))

		By("rolling back, and having Git erase the block")
		f.revision(next.Version, v1alpha1.RevisionStable)
		Expect(f.ami("rollback")).To(And(ContainSubstring("Git may undo"), ContainSubstring("ami retry emergency "+next.Version)))
		Expect(environment.Current(env, f.policy).ManagedFields).To(ContainElement(HaveField("Manager", "karpenter-lifecycle-plugin")))
		f.awaitRejection(next.Version, v1alpha1.RejectionBlocked)
		Expect(env.Get(f.policy)).To(Succeed())
		f.edit(func(spec *v1alpha1.AMIPolicySpec) { spec.Blocked = nil })
		f.awaitRejection(next.Version, v1alpha1.RejectionManual)
		Expect(f.rollout().Stable.Name).To(Equal(stable.Version))

		By("undoing that, and rejecting it with no edit to the policy")
		f.ami("retry")
		f.revision(next.Version, v1alpha1.RevisionStable)
		generation := environment.Current(env, f.policy).Generation
		f.ami("reject", next.Version, "--reason", "breaks DNS")
		f.revision(next.Version, v1alpha1.RevisionRejected)
		Eventually(f.statusAMIs).Should(ConsistOf(stable.ImageIDs()))
		Expect(environment.Current(env, f.policy).Generation).To(Equal(generation))
		Expect(env.Plugin("history", f.class.Name)).To(MatchRegexp(`(?s)^emergency-\w+: Rejected.*by hand: breaks DNS.*ReleasePromoted.*\nemergency-\w+: Stable`))
	})

	It("hands a class back at once on uninstall, with nothing older than it has", func() {
		By("having upstream cache the latest release, for a class with no policy")
		bystander := newFixture("cached", "al2023@latest")
		apply(bystander.class)
		env.EventuallyExpectCondition(bystander.class, status.ConditionReady, metav1.ConditionTrue, "")

		f := newFixture("uninstalled", "al2023@latest")
		f.start()
		stable := publish(simaws.ReleaseOptions{})
		Eventually(f.statusAMIs).Should(ConsistOf(stable.ImageIDs()))
		f.revision(stable.Version, v1alpha1.RevisionStable)
		pool := f.pool("main", 1)
		apply(pool)
		Eventually(imagesOf(pool)).Should(ConsistOf(stable.ImageID()))
		f.await(v1alpha1.RolloutUpToDate)

		// Earlier specs' classes are still going, and one of those may be held.
		backup := filepath.Join(GinkgoT().TempDir(), "backup.yaml")
		Eventually(func() (string, error) { return env.Plugin("uninstall", "--dry-run") }).Should(ContainSubstring("stays in the cluster"))
		Expect(env.Plugin("uninstall", "--yes", "--backup", backup)).To(ContainSubstring("Done."))
		Eventually(f.revisions).Should(ContainElement(HaveField("Spec.Timeline", ContainElement(HaveField("Reason", "HandedBack")))))
		polls()
		Expect(environment.Current(env, f.class).Annotations).NotTo(Or(HaveKey(apis.GovernedByAnnotationKey), HaveKey(apis.StableRevisionAnnotationKey)))
		Expect(f.statusAMIs()).To(ConsistOf(stable.ImageIDs()))
		Expect(bystander.statusAMIs()).NotTo(ContainElement(stable.ImageID()), "upstream still has the older answer")
		Expect(everLaunched(pool)).To(ConsistOf(stable.ImageID()))
		Expect(os.ReadFile(backup)).To(And(MatchRegexp(`(?s)kind: NodeClassRevision.*kind: AMIPolicy`), Not(ContainSubstring("policy: uninstalled"))))
	})
})
