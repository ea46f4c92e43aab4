package nodegroupbinding_test

import (
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

func (w *world) inService(group string) []string {
	return lo.Map(w.group(group).InService(), func(m autoscaling.Member, _ int) string { return m.ID })
}

// editStatus stands for a write of the first group's status that was lost.
func (w *world) editStatus(edit func(*v1alpha1.NodeGroupStatus)) {
	binding := w.binding()
	edit(&binding.Status.Groups[0])
	w.Expect(w.kube.Status().Update(w.ctx, binding)).To(Succeed())
	w.restart()
}

// editTemplate makes a version with another key pair, as a person would, and makes it the default.
func (w *world) editTemplate(id, source string) error {
	admin := ec2sdk.NewFromConfig(w.cloud.AdminConfig())
	_, err := admin.CreateLaunchTemplateVersion(w.ctx, &ec2sdk.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &id, SourceVersion: &source, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{KeyName: new("edited")},
	})
	if err == nil {
		_, err = admin.ModifyLaunchTemplate(w.ctx, &ec2sdk.ModifyLaunchTemplateInput{LaunchTemplateId: &id, DefaultVersion: new(ec2.VersionLatest)})
	}
	return err
}

func TestAScaleOutDoesNotTakeAReplacementPastAnExhaustedBudget(t *testing.T) {
	w, _ := rolling(t)
	old := w.inService(name)
	w.guardPods(true)
	w.resize(name, 4)
	w.pass(time.Minute)
	w.pass(time.Minute)
	w.Expect(w.group(name).In(astypes.LifecycleStatePendingWait)).To(HaveLen(2))
	w.run(time.Minute)
	w.Expect(w.inService(name)).To(And(HaveLen(4), ContainElements(old)))
}

func TestNoOldInstanceMakesWayForAnImageThatWasRolledBack(t *testing.T) {
	w, image := rolling(t)
	old := w.inService(name)
	w.adopt(w.first)
	w.govern(true, image)
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.members(name)).To(ConsistOf(old))
}

func TestARefreshWhoseRecordWasLostStillStopsWithTheWindow(t *testing.T) {
	w, _ := rolling(t)
	w.editStatus(func(s *v1alpha1.NodeGroupStatus) { s.Roll = nil })
	w.edit(tonight)
	w.awaitRest(name, v1alpha1.NodeGroupAwaitingWindow)
	w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
}

func TestAnUpdateKeepsItsTurnWhileItCannotBeRead(t *testing.T) {
	for _, operation := range []string{"ListNodegroups", "GetParameter"} {
		t.Run(operation, func(t *testing.T) {
			w := newWorld(t)
			w.addManagedGroup(aws.NodeGroupOptions{Name: "managed"})
			w.bind()
			w.release(aws.ReleaseOptions{})
			w.await("managed", v1alpha1.NodeGroupReplacing)
			w.neverJoins = func(i aws.Instance) bool { return i.ImageID != w.first.ImageID() }
			w.editStatus(func(s *v1alpha1.NodeGroupStatus) { s.Roll.ID = "" })
			w.addGroup(aws.GroupOptions{Name: name})
			heal := w.cloud.Inject(aws.Fault{Operation: operation, Throttle: true})
			w.run(time.Minute)
			w.Expect(w.status(name).Reason).To(Equal(v1alpha1.NodeGroupAwaitingTurn))
			w.Expect(w.refreshes(name)).To(BeEmpty())

			heal()
			w.tick()
			w.Expect(w.status("managed").Roll).To(HaveField("ID", Not(BeEmpty())))
		})
	}
}

func TestAnEditOfTheTemplateBetweenTwoReadsIsKept(t *testing.T) {
	for _, version := range []string{ec2.VersionLatest, ec2.VersionDefault} {
		t.Run(version, func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name, Template: ec2.TemplateReference{Version: version}})
			id, edited := w.template(name).ID, make(chan error, 1)
			w.cloud.Inject(aws.Fault{Times: 1, Before: func(aws.Call) { edited <- w.editTemplate(id, "1") }, Match: func(call aws.Call) bool {
				in, ok := call.Input.(*ec2sdk.DescribeLaunchTemplateVersionsInput)
				return ok && len(in.Versions) == 0
			}})
			w.bind(tonight)
			w.release(aws.ReleaseOptions{})
			w.await(name, v1alpha1.NodeGroupAwaitingWindow)
			w.Expect(edited).To(Receive(Succeed()))
			w.Expect(w.cloud.Calls().To("ec2", "CreateLaunchTemplateVersion")).To(ConsistOf(HaveField("Input.SourceVersion", HaveValue(Equal("2")))))
		})
	}
}

func TestAPodHoldsARollOnAnUpdatedInstanceThatAWSWouldReplace(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name, Size: 1, Template: ec2.TemplateReference{Version: ec2.VersionLatest}})
	old := w.members(name)
	w.bind(tonight)
	w.release(aws.ReleaseOptions{})
	w.await(name, v1alpha1.NodeGroupAwaitingWindow)
	w.resize(name, 2)
	w.run(time.Minute)
	w.Expect(w.editTemplate(w.template(name).ID, "2")).To(Succeed())
	pod := podOn(lo.Without(w.members(name), old...)[0])
	pod.Annotations = map[string]string{karpv1.DoNotDisruptAnnotationKey: "true"}
	w.Expect(w.kube.Update(w.ctx, pod)).To(Succeed())

	w.edit(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.Maintenance = nil })
	w.run(time.Minute)
	w.Expect(w.status(name)).To(And(HaveField("Reason", v1alpha1.NodeGroupDrainBlocked), HaveField("Message", ContainSubstring(pod.Name))))
	w.Expect(w.refreshes(name)).To(BeEmpty())
}

func TestADrainIsHeldWhileItsGroupCannotBeRead(t *testing.T) {
	w, _ := rolling(t)
	w.guardPodsTooLate()
	w.await(name, v1alpha1.NodeGroupDrainBlocked)
	heal := w.cloud.Inject(aws.Fault{Operation: "DescribeAutoScalingGroups", Throttle: true})
	w.run(8 * time.Minute)
	w.Expect(w.group(name).In(astypes.LifecycleStateTerminatingWait)).To(HaveLen(1))

	heal()
	w.guardPods(false)
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
}

func TestADeletedBindingStaysUntilABrokenImageIsOutOfTheTemplate(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(quickTimeouts)
	w.release(aws.ReleaseOptions{Broken: true})
	w.await(name, v1alpha1.NodeGroupAwaitingNode)
	heal := w.cloud.Inject(aws.Fault{Operation: "UpdateAutoScalingGroup", Throttle: true})
	w.Expect(w.kube.Delete(w.ctx, w.binding())).To(Succeed())
	w.run(4 * time.Minute)

	heal()
	w.runUntil("the binding is gone", func() bool { return w.binding().Name == "" })
	w.Expect(w.launches(name)).To(Equal(w.first.ImageID()))
	w.Expect(w.hooks(name)).To(BeEmpty())
}
