package diff_test

import (
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var _ = It("predicts the revision and the stages of a staged edit, which explain, status and uninstall then follow", func() {
	class := objects.NodeClass("staged")
	canary, main, ours := heldPool("staged-canary", class, 1), heldPool("staged-main", class, 2), map[string]string{"spec": "staged"}
	canary.Spec.Template.Labels, main.Spec.Template.Labels = ours, ours
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "staged"}, Spec: v1alpha1.AMIPolicySpec{
		NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels}, NodeClassEdits: v1alpha1.NodeClassEditsStaged,
		Stages: []v1alpha1.Stage{{Name: "canary", Soak: "1h", NodePoolSelector: metav1.LabelSelector{MatchLabels: canary.Labels}}},
	}}
	rollout := func() v1alpha1.Rollout { return lo.FirstOrEmpty(environment.Current(env, policy).Status.NodeClasses) }
	apply(fileOf(class, canary, main))
	env.ExpectApplied(policy)
	env.EventuallyExpectNodes(ours, 3)
	Eventually(rollout).Should(HaveField("Reason", v1alpha1.RolloutUpToDate))
	stable := rollout().Stable

	class.Spec.UserData = new("echo edited")
	edited := fileOf(class)
	predicted := predict(edited)
	Expect(predicted.Rollouts).To(HaveExactElements(HaveField("Stages", HaveExactElements(
		And(HaveField("Name", "canary"), HaveField("Nodes", 1), HaveField("NodePools", []string{canary.Name})),
		And(HaveField("Nodes", 2), HaveField("NodePools", []string{main.Name}))))))
	expectDiff(fileOf(class, policy.DeepCopy()), nil, 1, ContainSubstring("whether the files change AMIPolicy/staged"))
	first, rest := predicted.pool(canary.Name).Replaced, predicted.pool(main.Name).Replaced
	apply(edited)
	Eventually(rollout).Should(HaveField("Candidate", Not(BeNil())))
	revision := rollout().Candidate.Revision
	Expect(predicted.Rollouts[0].Message).To(HaveSuffix("as revision " + revision))
	expectDrifted(ours, first)

	next := stable.Name + " (" + revision + "), which differs in userData"
	Expect(env.Plugin("explain", first[0])).To(And(ContainSubstring("Runs: "+stable.Name), ContainSubstring("Gets: "+next)))
	Expect(env.Plugin("explain", rest[0])).To(And(ContainSubstring("Later: "+next), Not(ContainSubstring("Gets:"))))
	Expect(env.Plugin("status")).To(And(ContainSubstring(stable.Revision), ContainSubstring("("+revision+"): userData")))

	By("rejecting it")
	Expect(env.Plugin("ami", "reject", policy.Name, revision, "--reason", "a typo")).Error().NotTo(HaveOccurred())
	Eventually(rollout).Should(HaveField("Reason", v1alpha1.RolloutEditRejected))
	expectDrifted(ours, nil)
	plan, err := env.Plugin("uninstall", "--yes", "--backup", filepath.Join(GinkgoT().TempDir(), "backup.yaml"))
	Expect(err).To(HaveOccurred())
	Expect(plan).To(ContainSubstring("EC2NodeClass staged has an edit to userData that was rejected"))
	Expect(environment.Current(env, policy).DeletionTimestamp).To(BeNil())

	By("letting it through")
	Expect(env.Plugin("ami", "retry", policy.Name, revision)).Error().NotTo(HaveOccurred())
	env.ExpectPatched(policy, func() { policy.Spec.Expedited = []v1alpha1.ImagePattern{v1alpha1.ImagePattern(revision)} })
	expectDrifted(ours, slices.Concat(first, rest))
})
