package turndown_test

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func zeroNodeSpecs() {
	It("survives a kill after every change that it makes in AWS, and stays up when woken by hand", func() {
		kills := killAfterEveryWrite()
		schedule := atNight(newSchedule(v1alpha1.TurndownModeSleep))
		env.ExpectApplied(schedule)
		expectNothingRunning(schedule)

		const command = "aws eks update-nodegroup-config --region " + simaws.Region +
			" --cluster-name sandbox --nodegroup-name karpenter --scaling-config minSize=2,maxSize=4,desiredSize=2"
		Expect(schedule.Status.WakeCommands).To(ContainElement(command))
		wakeTheControllersGroup()
		awaitAwake(schedule)
		Expect(schedule.Status.WokenEarlyUntil).NotTo(BeNil())
		dev.expectDaytime()
		Expect(kills.Load()).To(BeNumerically(">=", 12))
	})

	// This moves AWS's clock, so it comes last.
	It("stays up without a wake action, and with one is woken by AWS", func() {
		env.AWS.AutoScaling.Assume(autoscaling.Assumptions{ScheduleDelay: 2 * time.Minute})
		enforcePolicy(groupfixture.Deny("autoscaling:PutScheduledUpdateGroupAction"))
		schedule := atNight(newSchedule(v1alpha1.TurndownModeSleep))
		schedule.Name = "later" // Under the same name it would take over the early wake of the spec above.
		env.ExpectApplied(schedule)
		Expect(env.EventuallyExpectCondition(schedule, "Ready", metav1.ConditionFalse, "AccessDenied").Message).
			To(ContainSubstring("autoscaling:PutScheduledUpdateGroupAction"))
		dev.expectDaytime()

		enforcePolicy()
		expectNothingRunning(schedule)
		morning := schedule.Status.NextTransition.Time.Time
		for name := range daytimeSizes {
			Expect(group(name).ScheduledActions).To(ConsistOf(And(
				HaveField("ScheduledActionName", HaveValue(Equal(apis.WakeActionName))), HaveField("StartTime", HaveValue(BeTemporally("==", morning))))))
		}

		// The controller keeps real time, so the override is what tells it that the night is over.
		Expect(env.Plugin("turndown", "wake", "--for", "3h")).To(ContainSubstring("aws autoscaling update-auto-scaling-group"))
		env.AWS.Advance(morning.Sub(env.AWS.Now()) - time.Minute)
		Expect(sizes()).To(HaveKeyWithValue("karpenter", "0/0/4"))
		env.AWS.Advance(4 * time.Minute)
		awaitAwake(schedule)
		dev.expectDaytime()
	})
}

// wakeTheControllersGroup runs the first of the wake commands.
func wakeTheControllersGroup() {
	GinkgoHelper()
	Expect(eks.NewFromConfig(env.AWS.AdminConfig()).UpdateNodegroupConfig(env.Context, &eks.UpdateNodegroupConfigInput{
		ClusterName: new(objects.ClusterName), NodegroupName: new("karpenter"),
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(2)), MaxSize: new(int32(4)), DesiredSize: new(int32(2))},
	})).Error().NotTo(HaveOccurred())
}

func expectNothingRunning(schedule *v1alpha1.TurndownSchedule) {
	GinkgoHelper()
	awaitAsleep(schedule)
	Eventually(func(g Gomega) {
		g.Expect(sizes()).To(Equal(map[string]string{"karpenter": "0/0/4", "coredns": "0/0/4", "addons": "0/0/3"}))
		g.Expect(env.Nodes(nil)).To(BeEmpty())
		g.Expect(env.Controller.Running()).To(BeFalse())
	}).Should(Succeed())
	Expect(env.AWS.Instances()).NotTo(ContainElement(HaveField("State", BeEquivalentTo("running"))))
}

// killAfterEveryWrite kills the controller before it hears that a change to a group was made. It comes back as a
// crashed container would: if its pod still has a node.
func killAfterEveryWrite() *atomic.Int32 {
	var kills atomic.Int32
	var restarts sync.WaitGroup
	ctx, cancel := context.WithCancel(env.Context)
	remove := env.AWS.Inject(simaws.Fault{
		Match: func(call simaws.Call) bool {
			return call.Write && (call.Service == "autoscaling" || call.Service == "eks")
		},
		After: func(simaws.Call) {
			kills.Add(1)
			env.Controller.Kill()
			restarts.Go(func() { _ = env.Controller.Start(ctx) }) // The next kill may well cut this start short.
		},
	})
	DeferCleanup(func() {
		remove()
		cancel()
		restarts.Wait()
		// After a failure there may be no node for it to start on.
		if !CurrentSpecReport().Failed() {
			env.StartController()
		}
	})
	return &kills
}
