package turndown_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func daytimeSpecs() {
	It("accepts the examples", func() {
		paths := lo.Must(filepath.Glob(filepath.Join(env.Root, "examples/turndown/*.yaml")))
		Expect(paths).NotTo(BeEmpty())
		for _, path := range paths {
			Expect(env.Kubectl("apply", "--dry-run=server", "--validate=strict", "-f", path)).To(ContainSubstring("created"))
		}
	})

	It("refuses a schedule that selects nothing or could never wake", func() {
		schedule := newSchedule(v1alpha1.TurndownModeKeepOneNode)
		empty := schedule.DeepCopy()
		empty.Spec.NodePoolSelector, empty.Spec.NodeGroupSelector = nil, v1alpha1.NodeGroupSelector{}
		Expect(env.Client.Create(env.Context, empty)).To(MatchError(ContainSubstring("select something")))

		schedule.Spec.Wake = "0 5 31 2 *"
		env.ExpectApplied(schedule)
		Expect(env.EventuallyExpectCondition(schedule, "Ready", metav1.ConditionFalse, v1alpha1.ReasonInvalidSpec).Message).To(ContainSubstring("never fires"))
		Expect(schedule.Status.State).To(Equal(v1alpha1.TurndownStateAwake))
	})

	It("lists what would go in a dry run, and changes nothing", func() {
		env.AWS.ResetCalls()
		schedule := atNight(newSchedule(v1alpha1.TurndownModeKeepOneNode))
		schedule.Spec.DryRun = true
		env.ExpectApplied(schedule)
		env.EventuallyExpectCondition(schedule, v1alpha1.ConditionTypeAsleep, metav1.ConditionFalse, "DryRun")
		Expect(schedule.Status.DryRun).To(ContainElements(
			v1alpha1.TurndownTarget{Kind: "NodePool", Name: "apps", Remove: 3, Nodes: nodeNames(objects.InPool(dev.apps))},
			v1alpha1.TurndownTarget{Kind: "AutoScalingGroup", Name: "addons", Remove: 2, Nodes: nodeNames(role("addons"))},
			And(HaveField("Name", "karpenter"), HaveField("Remove", BeEquivalentTo(1)), HaveField("Keep", BeEquivalentTo(1))),
		))
		Expect(schedule.Status.Savings.MonthlyEstimate.Dollars.Float()).To(BeNumerically(">", 0), "upstream has prices for these nodes")
		Expect(schedule.Finalizers).To(BeEmpty())
		Expect(groupWrites()).To(BeEmpty())
		dev.expectDaytime()
	})
}
