package sleep_test

import (
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

// addWarmPools gives one to the group "tools", and through EKS to a new managed node group. It returns their Auto Scaling groups.
func (f *fixture) addWarmPools() []string {
	f.Expect(f.cloud.AutoScaling.PutWarmPool(&assdk.PutWarmPoolInput{
		AutoScalingGroupName: new("tools"), PoolState: astypes.WarmPoolStateRunning, MinSize: new(int32(1)), MaxGroupPreparedCapacity: new(int32(3)),
	})).To(Succeed())
	managed := lo.Must(f.cloud.CreateNodeGroup(simaws.NodeGroupOptions{Name: "managed", Size: 2}))
	lo.Must(ekssdk.NewFromConfig(f.cloud.Config()).UpdateNodegroupConfig(f.ctx, &ekssdk.UpdateNodegroupConfigInput{
		ClusterName: new("dev"), NodegroupName: new("managed"),
		WarmPoolConfig: &ekstypes.WarmPoolConfig{Enabled: new(true), PoolState: ekstypes.WarmPoolStateRunning},
	}))
	f.cloud.Settle()
	schedule := f.schedule()
	schedule.Spec.ManagedNodeGroupSelectorTerms = []v1alpha1.NodeGroupSelectorTerm{{Name: "managed"}}
	f.Expect(f.kubeClient.Update(f.ctx, schedule)).To(Succeed())
	return []string{"tools", managed.Group}
}

func (f *fixture) warm(names []string) []int32 {
	return lo.Map(names, func(name string, _ int) int32 {
		group, _ := f.cloud.AutoScaling.Group(name)
		return *group.Description.WarmPoolSize
	})
}

func TestGoingToSleepLaunchesNothingIntoAWarmPool(t *testing.T) {
	for _, mode := range []v1alpha1.TurndownMode{v1alpha1.TurndownModeKeepOneNode, v1alpha1.TurndownModeSleep} {
		t.Run(string(mode), func(t *testing.T) {
			f := newFixture(t, mode)
			groups := f.addWarmPools()
			f.Expect(f.warm(groups)).To(Equal([]int32{1, 2}))
			launched := len(f.cloud.EC2.Instances())

			f.reconcile(12)
			f.Expect(f.cloud.EC2.Instances()).To(HaveLen(launched))
			f.Expect(f.schedule().Status.State).To(Equal(v1alpha1.TurndownStateAsleep))
			f.Expect(f.warm(groups)).To(Equal([]int32{0, 0}))
			f.Expect(f.cloud.Calls().To("autoscaling", "PutWarmPool")).To(HaveLen(1), "EKS's pool is changed through EKS")

			schedule := f.schedule()
			schedule.Status = v1alpha1.TurndownScheduleStatus{}
			f.Expect(f.kubeClient.Status().Update(f.ctx, schedule)).To(Succeed())
			f.clock.SetTime(morning.Add(2 * time.Minute))
			f.cloud.Settle()
			f.Expect(f.desired("tools")).To(Equal(lo.Ternary(mode == v1alpha1.TurndownModeSleep, 2, 0)), "AWS wakes a group whose pool is empty")
			// No Node joins here, so each group is given up on.
			for range 3 {
				f.reconcile(3)
				f.clock.Step(15 * time.Minute)
			}
			f.reconcile(2)
			f.Expect(f.schedule().Status.State).To(Equal(v1alpha1.TurndownStateAwake))
			f.Expect(f.warm(groups)).To(Equal([]int32{1, 2}))
			f.Expect(f.cloud.EC2.Instances()).To(HaveLen(launched+lo.Ternary(mode == v1alpha1.TurndownModeSleep, 9, 7)), "only what went is launched again")
		})
	}
}

func TestADeniedWarmPoolKeepsItsGroupUpAndGivesTheCommand(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.addWarmPools()
	f.cloud.Inject(simaws.Fault{Operation: "PutWarmPool", Code: "AccessDenied"})
	f.reconcile(12)
	f.Expect(f.desired("tools")).To(Equal(2))
	f.Expect(f.schedule().StatusConditions().Root().Message).To(And(ContainSubstring("autoscaling:PutWarmPool"), ContainSubstring("iam-policy.sh dev")))
}
