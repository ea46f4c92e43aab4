package aws_test

import (
	"context"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

func (a *account) readDesired() int32 {
	return *lo.Must(a.scaling.DescribeAutoScalingGroups(a.ctx, &assdk.DescribeAutoScalingGroupsInput{})).AutoScalingGroups[0].DesiredCapacity
}

func TestEachServiceThrottlesWithItsOwnCode(t *testing.T) {
	a := start(t)
	a.Inject(aws.Fault{Throttle: true, Times: 3})
	a.Expect(code(a.scaling.DescribeAutoScalingGroups(a.ctx, nil))).To(Equal("Throttling"))
	a.Expect(code(a.compute.DescribeInstances(a.ctx, nil))).To(Equal("RequestLimitExceeded"))
	a.Expect(code(a.managed.ListNodegroups(a.ctx, &ekssdk.ListNodegroupsInput{ClusterName: new(cluster)}))).To(Equal("TooManyRequestsException"))
	a.Expect(code(a.compute.DescribeInstances(a.ctx, nil))).To(BeEmpty())
}

func TestAFaultStrikesOnlyWhatItSelects(t *testing.T) {
	a := start(t)
	remove := a.Inject(aws.Fault{Service: "ec2", Operation: "DescribeSubnets", Every: 2, Code: "InternalError"})
	subnets := func(client *ec2sdk.Client) string { return code(client.DescribeSubnets(a.ctx, nil)) }
	a.Expect([]string{subnets(a.compute), code(a.compute.DescribeImages(a.ctx, nil)), subnets(ec2sdk.NewFromConfig(a.AdminConfig())), subnets(a.compute)}).
		To(Equal([]string{"", "", "", "InternalError"}))
	remove()
	a.Expect([]string{subnets(a.compute), subnets(a.compute)}).To(HaveEach(BeEmpty()))
	a.Expect(a.Calls().To("ec2", "DescribeSubnets")).To(HaveLen(4))
	a.Expect(a.Calls().Writes()).To(BeEmpty())
}

func TestACallWhoseReplyIsLostTakesEffect(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{})
	a.Inject(aws.Fault{LoseReply: true})
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(1)})).ToNot(BeEmpty())
	a.Expect(a.group().Members).To(HaveLen(1))
	a.Expect(a.Calls().Writes().Succeeded()).To(HaveLen(1))
}

func TestAStaleReadRepeatsTheOneBefore(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{MaxSize: 4})
	a.Inject(aws.Fault{Operation: "DescribeAutoScalingGroups", Stale: true, Every: 2})
	read := lo.Times(4, func(i int) int32 {
		a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(int32(i))})).To(BeEmpty())
		return a.readDesired()
	})
	a.Expect(read).To(Equal([]int32{0, 0, 2, 2}))
}

func TestLagHoldsACallUp(t *testing.T) {
	a := start(t)
	a.Inject(aws.Fault{Lag: time.Hour})
	ctx, cancel := context.WithTimeout(a.ctx, 100*time.Millisecond)
	defer cancel()
	a.Expect(a.compute.DescribeSubnets(ctx, nil)).Error().To(MatchError(context.DeadlineExceeded))
}

func TestUnknownOperationsAreRefused(t *testing.T) {
	a := start(t)
	a.Expect(code(a.scaling.DescribePolicies(a.ctx, nil))).To(Equal("InvalidAction"))
	a.Expect(code(a.compute.DescribeVpcs(a.ctx, nil))).To(Equal("InvalidAction"))
	a.Expect(code(a.managed.ListClusters(a.ctx, nil))).To(Equal("UnknownOperationException"))
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	NewWithT(t).Expect(aws.Start(aws.Options{Address: ":0"})).Error().To(MatchError(ContainSubstring("not a loopback IP")))
}
