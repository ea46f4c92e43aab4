package nodegroupbinding_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
)

func TestARollLaunchesFirstAndDrains(t *testing.T) {
	for _, tc := range []struct {
		surge intstr.IntOrString
		most  int
	}{{intstr.FromInt32(1), 6}, {intstr.FromInt32(2), 7}, {intstr.FromString("3"), 8}, {intstr.FromString("100%"), 10}} {
		for _, unsure := range []bool{false, true} {
			t.Run(fmt.Sprint(tc.surge.String(), " ", unsure), func(t *testing.T) {
				w := newWorld(t)
				w.cloud.AutoScaling.Assume(autoscaling.Assumptions{OverlapDrains: unsure, RoundSurgeUp: unsure})
				w.addGroup(aws.GroupOptions{Name: name, Size: 5})
				w.bind(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.Replace.MaxSurge = &tc.surge })
				image := w.release(aws.ReleaseOptions{}).ImageID()
				most := 0
				w.runUntil("the group is done", func() bool {
					most = max(most, lo.CountBy(w.group(name).Members, autoscaling.Member.Active))
					return w.status(name).Reason == v1alpha1.NodeGroupUpToDate
				})
				w.Expect(most).To(Equal(tc.most))
				w.Expect(w.runs(name)).To(And(HaveLen(5), HaveEach(image)))
				w.passTrial()
				w.Expect(w.status(name)).To(And(HaveField("CurrentAMI", image), HaveField("LastGoodAMI", image), HaveField("UpdatedInstances", int32(5))))
				w.Expect(w.hooks(name)).To(Equal([]string{apis.TerminationHookName}))
				w.expectCondition(v1alpha1.NodeGroupBindingConditionUpToDate, metav1.ConditionTrue, v1alpha1.NodeGroupUpToDate)
			})
		}
	}
}

func TestNothingIsReplacedForAChangeOtherThanTheImage(t *testing.T) {
	w := newWorld(t)
	template := w.addGroup(aws.GroupOptions{Name: name, Template: ec2.TemplateReference{Version: ec2.VersionLatest}}).Template
	w.Expect(w.cloud.EC2.CreateLaunchTemplateVersion(template, ec2types.ResponseLaunchTemplateData{KeyName: new("other")})).Error().NotTo(HaveOccurred())
	w.bind()
	w.run(time.Minute)
	w.Expect(w.status(name).Reason).To(Equal(v1alpha1.NodeGroupUpToDate))
	w.Expect(w.writes()).To(BeEmpty())
	w.Expect(w.requeue).To(Equal(time.Minute))
}

func TestAClosingWindowCancelsTheRefreshAndTheNextResumesIt(t *testing.T) {
	w, image := rolling(t, window("0 12 * * *", "10m"))
	w.await(name, v1alpha1.NodeGroupDraining)
	w.edit(window("0 12 * * *", "1m"))
	opens := w.awaitRest(name, v1alpha1.NodeGroupAwaitingWindow).Until.Time
	w.run(5 * time.Minute)
	w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
	w.Expect(w.hooks(name)).To(Equal([]string{apis.TerminationHookName}))
	w.Expect(w.runs(name)).To(And(HaveLen(3), ContainElements(image, w.first.ImageID())))
	done := lo.FilterMap(w.group(name).Members, func(m autoscaling.Member, _ int) (string, bool) { return m.ID, m.ImageID == image })

	w.edit(window("0 12 * * *", "1h"))
	w.pass(opens.Sub(w.clock.Now()))
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(image))
	w.Expect(w.members(name)).To(ContainElements(done))
}

func TestWhatStopsARunningRefresh(t *testing.T) {
	edit := func(edit func(*v1alpha1.NodeGroupBindingSpec)) func(*world) { return func(w *world) { w.edit(edit) } }
	for reason, stop := range map[v1alpha1.NodeGroupReason]func(*world){
		v1alpha1.NodeGroupPaused:              edit(func(s *v1alpha1.NodeGroupBindingSpec) { s.Paused = true }),
		v1alpha1.NodeGroupDryRun:              edit(func(s *v1alpha1.NodeGroupBindingSpec) { s.DryRun = true }),
		v1alpha1.NodeGroupReplacementDisabled: edit(func(s *v1alpha1.NodeGroupBindingSpec) { s.Replace.Enabled = new(false) }),
		v1alpha1.NodeGroupInvalidSpec:         edit(window("0 25 * * *", "1h")),
		v1alpha1.NodeGroupNodePoolNotFound:    edit(func(s *v1alpha1.NodeGroupBindingSpec) { s.NodePoolRef = &v1alpha1.NameReference{Name: "missing"} }),
		v1alpha1.NodeGroupNodeClassNotReady:   func(w *world) { w.offer(awsv1.AMIFamilyAL2023) },
	} {
		t.Run(string(reason), func(t *testing.T) {
			w, _ := rolling(t)
			stop(w)
			w.awaitRest(name, reason)
			w.run(2 * time.Minute)
			w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
			w.Expect(w.hooks(name)).NotTo(ContainElement(apis.LaunchHookName))
			w.Expect(w.runs(name)).To(And(HaveLen(3), ContainElement(w.first.ImageID())))
		})
	}
}

func TestANewerImageTakesOverFromARunningRefresh(t *testing.T) {
	w, _ := rolling(t)
	newer := w.release(aws.ReleaseOptions{}).ImageID()
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.runs(name)).To(HaveEach(newer))
	w.Expect(w.refreshes(name)).To(Equal([]string{"Successful", "Cancelled"}))
}

func TestSomeoneElsesRefreshIsLeftAlone(t *testing.T) {
	w, _ := rolling(t)
	w.Expect(w.admin.CancelInstanceRefresh(w.ctx, &assdk.CancelInstanceRefreshInput{AutoScalingGroupName: new(name)})).Error().NotTo(HaveOccurred())
	w.Expect(w.awaitRest(name, v1alpha1.NodeGroupRollFailed).Message).To(ContainSubstring("someone else cancelled"))

	w.Expect(w.admin.StartInstanceRefresh(w.ctx, &assdk.StartInstanceRefreshInput{AutoScalingGroupName: new(name), Preferences: &astypes.RefreshPreferences{
		MinHealthyPercentage: new(int32(100)), MaxHealthyPercentage: new(int32(100)), InstanceWarmup: new(int32(3000)),
	}})).Error().NotTo(HaveOccurred())
	w.cloud.ResetCalls()
	w.await(name, v1alpha1.NodeGroupBusy)
	w.edit(tonight)
	w.run(time.Minute)
	w.Expect(w.refreshes(name)).To(Equal([]string{"InProgress", "Cancelled"}))
	w.Expect(w.cloud.Calls().Writes()).To(BeEmpty())
}

func TestTheNodePoolsBudgetsHoldAndCapARoll(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name, Size: 4})
	w.Expect(w.kube.Create(w.ctx, &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: karpv1.NodePoolSpec{Disruption: karpv1.Disruption{Budgets: []karpv1.Budget{
		{Nodes: "50%"},
		{Nodes: "0", Reasons: []karpv1.DisruptionReason{karpv1.DisruptionReasonEmpty}},
		{Nodes: "0", Schedule: new("0 9 * * mon-fri"), Duration: &metav1.Duration{Duration: 8 * time.Hour}},
	}}}})).To(Succeed())
	w.bind(func(spec *v1alpha1.NodeGroupBindingSpec) {
		spec.NodePoolRef, spec.Replace.MaxSurge = &v1alpha1.NameReference{Name: "default"}, new(intstr.FromInt32(4))
	})
	w.release(aws.ReleaseOptions{})
	ends := w.await(name, v1alpha1.NodeGroupAwaitingBudget).Until.Time
	w.Expect(ends).To(BeTemporally("==", time.Date(2026, 12, 4, 17, 0, 0, 0, time.UTC)))
	w.Expect(w.refreshes(name)).To(BeEmpty())

	w.pass(ends.Sub(w.clock.Now()))
	w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
	w.Expect(w.group(name).Refreshes).To(ConsistOf(HaveField("Preferences", And(
		HaveField("MinHealthyPercentage", HaveValue(BeEquivalentTo(100))), HaveField("MaxHealthyPercentage", HaveValue(BeEquivalentTo(150))),
	))))
}

func TestGroupsRollOneAtATimeAndTheControllersOwnLast(t *testing.T) {
	w := newWorld(t)
	host := w.addGroup(aws.GroupOptions{Name: "a"}).Members[0].ID
	w.addGroup(aws.GroupOptions{Name: "b"})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "c"})
	pod := podOn(host)
	pod.Namespace, pod.Name, pod.Labels = "kube-system", "karpenter-0", map[string]string{"app.kubernetes.io/name": "karpenter"}
	w.Expect(w.kube.Create(w.ctx, pod)).To(Succeed())
	w.bind()
	w.release(aws.ReleaseOptions{})

	var order []string
	w.runUntil("the controller's group is done", func() bool {
		managed, _ := w.cloud.EKS.NodeGroup("c")
		busy := lo.Keys(lo.PickByValues(map[string]bool{
			"a": w.group("a").Refreshing, "b": w.group("b").Refreshing, "c": managed.Description.Status == ekstypes.NodegroupStatusUpdating,
		}, []bool{true}))
		w.Expect(len(busy)).To(BeNumerically("<=", 1), "%v roll at once", busy)
		order = append(order, busy...)
		return w.status("a").Reason == v1alpha1.NodeGroupUpToDate
	})
	w.Expect(slices.Compact(order)).To(HaveExactElements(BeElementOf("b", "c"), BeElementOf("b", "c"), "a"))
}

func TestADriftRequestReplacesEachInstanceOnce(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind()
	request := func(value string) {
		binding := w.binding()
		binding.Annotations = map[string]string{apis.DriftRequestedAnnotationKey: value}
		w.Expect(w.kube.Update(w.ctx, binding)).To(Succeed())
	}
	expectReplacedOnce := func() {
		before, launched := w.members(name), len(w.cloud.Instances())
		w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
		w.run(2 * time.Minute)
		w.Expect(lo.Intersect(w.members(name), before)).To(BeEmpty())
		w.Expect(w.cloud.Instances()).To(HaveLen(launched + 2))
	}

	request("2026-12-31 02:00")
	w.run(time.Minute)
	w.Expect(w.writes()).To(BeEmpty())
	w.Expect(w.events).To(ContainElement(And(HaveField("Reason", "DriftRequestInvalid"), HaveField("Type", "Warning"))))

	request("containerd migration")
	expectReplacedOnce()
	request("2026-12-04T13:00:00Z")
	w.await(name, v1alpha1.NodeGroupAwaitingRequest)
	w.pass(time.Hour)
	expectReplacedOnce()
	w.Expect(w.template(name).Versions).To(HaveLen(1))
}

func TestWhatHoldsARefreshIsNamed(t *testing.T) {
	for reason, hinder := range map[v1alpha1.NodeGroupReason]func(*world) error{
		v1alpha1.NodeGroupProcessesSuspended: func(w *world) error {
			_, err := w.admin.SuspendProcesses(w.ctx, &assdk.SuspendProcessesInput{AutoScalingGroupName: new(name), ScalingProcesses: []string{"Launch"}})
			return err
		},
		v1alpha1.NodeGroupInstancesProtected: func(w *world) error {
			_, err := w.admin.SetInstanceProtection(w.ctx, &assdk.SetInstanceProtectionInput{AutoScalingGroupName: new(name), InstanceIds: w.members(name), ProtectedFromScaleIn: new(true)})
			return err
		},
		v1alpha1.NodeGroupWarmPool: func(w *world) error {
			_, err := w.admin.PutWarmPool(w.ctx, &assdk.PutWarmPoolInput{AutoScalingGroupName: new(name), PoolState: astypes.WarmPoolStateRunning})
			return err
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name})
			w.Expect(hinder(w)).To(Succeed())
			w.bind()
			w.release(aws.ReleaseOptions{})
			w.run(time.Minute)
			w.expectCondition("Ready", metav1.ConditionFalse, reason)
			w.Expect(w.refreshes(name)).To(BeEmpty())
		})
	}
}

func TestANewNodeThatFailsStopsTheRoll(t *testing.T) {
	w, image := rolling(t, quickTimeouts)
	w.await(name, v1alpha1.NodeGroupDraining)
	replacement, _ := lo.Find(w.group(name).InService(), func(m autoscaling.Member) bool { return m.ImageID == image })
	w.floors[name] = 2
	w.Expect(w.kube.Delete(w.ctx, newNode(replacement.ID, corev1.ConditionTrue))).To(Succeed())
	w.Expect(w.kube.Create(w.ctx, newNode(replacement.ID, corev1.ConditionFalse))).To(Succeed())
	w.Expect(w.awaitRest(name, v1alpha1.NodeGroupUnhealthy).Message).To(ContainSubstring(replacement.ID))
	w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
	w.Expect(w.runs(name)).To(ContainElement(w.first.ImageID()))
}
