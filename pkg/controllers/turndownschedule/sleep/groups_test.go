package sleep_test

import (
	"fmt"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

func TestAnIdlePollOfAHundredGroupsTakesAtMostTenCalls(t *testing.T) {
	for _, mode := range []v1alpha1.TurndownMode{v1alpha1.TurndownModeKeepOneNode, v1alpha1.TurndownModeSleep} {
		t.Run(string(mode), func(t *testing.T) {
			f := newFixture(t, mode)
			tags := map[string]string{"role": "extra"}
			for i := range 87 {
				lo.Must(f.cloud.CreateGroup(simaws.GroupOptions{Name: fmt.Sprint("group-", i), Size: 1, Tags: tags}))
			}
			for i := range 10 {
				lo.Must(f.cloud.CreateNodeGroup(simaws.NodeGroupOptions{Name: fmt.Sprint("managed-", i), Size: 1, Tags: tags}))
			}
			schedule := f.schedule()
			schedule.Spec.ManagedNodeGroupSelectorTerms = []v1alpha1.NodeGroupSelectorTerm{{Tags: tags}}
			schedule.Spec.AutoScalingGroupSelectorTerms = append(schedule.Spec.AutoScalingGroupSelectorTerms, v1alpha1.NodeGroupSelectorTerm{Tags: tags})
			f.Expect(f.kubeClient.Update(f.ctx, schedule)).To(Succeed())
			expectIdle := func(state v1alpha1.TurndownState) {
				f.Expect(f.schedule().Status.State).To(Equal(state))
				f.cloud.ResetCalls()
				f.reconcile(1)
				f.Expect(len(f.cloud.Calls())).To(BeNumerically("<=", 10), "while %s", state)
			}

			f.clock.SetTime(evening.Add(-time.Hour))
			f.reconcile(1)
			expectIdle(v1alpha1.TurndownStateAwake)

			f.clock.SetTime(evening)
			f.reconcile(10)
			f.Expect(f.schedule().Status.NodeGroups).To(HaveLen(100))
			expectIdle(v1alpha1.TurndownStateAsleep)
		})
	}
}

func TestWhatAnIdlePollSkipsIsReadInTurnAndBeforeSleep(t *testing.T) {
	for name, then := range map[string]func(*fixture){
		"in turn":      func(f *fixture) { f.reconcile(3) },
		"before sleep": func(f *fixture) { f.clock.SetTime(evening); f.reconcile(1) },
	} {
		for _, group := range []string{"controller", "dns", "tools"} {
			t.Run(name+" on "+group, func(t *testing.T) {
				f := newFixture(t, v1alpha1.TurndownModeSleep)
				f.clock.SetTime(evening.Add(-time.Hour))
				f.reconcile(2)
				lo.Must(assdk.NewFromConfig(f.cloud.AdminConfig()).PutLifecycleHook(f.ctx, &assdk.PutLifecycleHookInput{
					AutoScalingGroupName: &group, LifecycleHookName: new("bootstrap"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"),
				}))
				then(f)
				f.Expect(f.schedule().StatusConditions().Root().Message).To(ContainSubstring(group + " has launch hook bootstrap"))
			})
		}
	}
}
