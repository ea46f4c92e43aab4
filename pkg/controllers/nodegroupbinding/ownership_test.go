package nodegroupbinding_test

import (
	"fmt"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
)

func TestOnlyTheClustersOwnSelectedGroupsAreTouched(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: "foreign", Foreign: true})
	w.addGroup(aws.GroupOptions{Name: "unselected", Tags: map[string]string{"binding": "other"}})
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.run(time.Minute)
	w.expectCondition("Ready", metav1.ConditionFalse, v1alpha1.NodeGroupNotFound)

	w.edit(func(spec *v1alpha1.NodeGroupBindingSpec) {
		spec.AutoScalingGroupSelectorTerms = []v1alpha1.NodeGroupSelectorTerm{{Name: "foreign"}, {}}
	})
	w.run(time.Minute)
	w.Expect(w.binding().Status.Groups).To(ConsistOf(And(HaveField("Name", "foreign"), HaveField("Message", ContainSubstring("add the tag")))))
	w.Expect(w.cloud.Calls().Writes()).To(BeEmpty())
}

func TestTheOlderBindingWinsAndHandsOverWhenItGoes(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bindAs("z-older", tonight)
	w.tick()
	w.bind()
	w.release(aws.ReleaseOptions{})
	w.run(time.Minute)
	w.expectCondition("Ready", metav1.ConditionFalse, v1alpha1.NodeGroupConflict)
	w.Expect(w.refreshes(name)).To(BeEmpty())

	w.Expect(w.kube.Delete(w.ctx, w.bindingNamed("z-older"))).To(Succeed())
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.hooks(name)).To(Equal([]string{apis.TerminationHookName}))
}

func TestAnOlderDryRunKeepsNoBindingFromItsGroup(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bindAs("z-older", func(spec *v1alpha1.NodeGroupBindingSpec) { spec.DryRun = true })
	w.tick()
	w.bind()
	image := w.release(aws.ReleaseOptions{}).ImageID()
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(image))
	w.Expect(w.refreshes(name)).To(Equal([]string{"Successful"}))
	w.Expect(w.hooks(name)).To(Equal([]string{apis.TerminationHookName}))
}

func TestDeletingABindingAtAnyPointRemovesItsHooksAndAbandonsNothing(t *testing.T) {
	for ticks := range 12 {
		t.Run(fmt.Sprint("after ", ticks), func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name})
			w.bind()
			w.release(aws.ReleaseOptions{})
			w.run(time.Duration(ticks+1) * tickTime)
			w.Expect(w.kube.Delete(w.ctx, w.binding())).To(Succeed())
			w.runUntil("the binding is gone", func() bool { return w.binding().Name == "" })
			w.run(time.Minute)

			w.Expect(w.hooks(name)).To(BeEmpty())
			w.Expect(w.group(name).Refreshing).To(BeFalse())
			w.Expect(w.group(name).Members).To(And(HaveLen(2), HaveEach(HaveField("State", astypes.LifecycleStateInService))))
			w.Expect(w.cloud.Calls().To("autoscaling", "CompleteLifecycleAction")).NotTo(ContainElement(HaveField("Input.LifecycleActionResult", HaveValue(Equal("ABANDON")))))
		})
	}
}

func TestABindingThatIsDeletedDuringABrokenImagesTrialStillTakesItBack(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(quickTimeouts)
	w.release(aws.ReleaseOptions{Broken: true})
	w.await(name, v1alpha1.NodeGroupAwaitingNode)
	w.Expect(w.kube.Delete(w.ctx, w.binding())).To(Succeed())
	w.runUntil("the binding is gone", func() bool { return w.binding().Name == "" })
	w.Expect(append(w.runs(name), w.launches(name))).To(HaveEach(w.first.ImageID()))
}

func TestAGroupThatIsNoLongerSelectedIsLetGo(t *testing.T) {
	for _, tag := range []string{"binding", "kubernetes.io/cluster/sandbox"} {
		t.Run(tag, func(t *testing.T) {
			w, _ := rolling(t)
			w.Expect(w.cloud.IAM.Enforce()).To(Succeed())
			w.Expect(w.admin.DeleteTags(w.ctx, &assdk.DeleteTagsInput{
				Tags: []astypes.Tag{{ResourceId: new(name), ResourceType: new("auto-scaling-group"), Key: &tag}},
			})).Error().NotTo(HaveOccurred())
			w.runUntil("the group has left the status", func() bool { return len(w.binding().Status.Groups) == 0 })
			w.Expect(w.hooks(name)).To(BeEmpty())
			w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
		})
	}
}

func TestANewBindingFinishesWhatOneDeletedByForceLeft(t *testing.T) {
	w, image := rolling(t)
	binding := w.binding()
	binding.Finalizers = nil
	w.Expect(w.kube.Update(w.ctx, binding)).To(Succeed())
	w.Expect(w.kube.Delete(w.ctx, binding)).To(Succeed())
	w.restart()
	w.bind()
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(image))
	w.Expect(w.hooks(name)).To(Equal([]string{apis.TerminationHookName}))
}

func TestADenialNamesTheAction(t *testing.T) {
	for _, action := range []string{
		"autoscaling:DescribeAutoScalingGroups", "ec2:DescribeLaunchTemplateVersions", "ec2:CreateLaunchTemplateVersion", "iam:PassRole",
		"autoscaling:UpdateAutoScalingGroup", "autoscaling:PutLifecycleHook", "autoscaling:StartInstanceRefresh", "eks:ListNodegroups",
	} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name, Size: 1})
			w.Expect(groupfixture.Enforce(w.cloud, root, groupfixture.Deny(action))).To(Succeed())
			w.bind()
			w.release(aws.ReleaseOptions{})
			w.run(time.Minute)
			for range 9 {
				w.tick()
				w.Expect(w.binding().StatusConditions().Root()).To(And(HaveField("Reason", "AccessDenied"), HaveField("Message", ContainSubstring(action))))
			}

			w.Expect(groupfixture.Enforce(w.cloud, root)).To(Succeed())
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
		})
	}
}
