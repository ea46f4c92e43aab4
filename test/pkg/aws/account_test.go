package aws_test

import (
	"context"
	"errors"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/smithy-go"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
)

const cluster = "sandbox"

// account is a simulated AWS that moves only when told to, with the real SDK as the controller's client.
type account struct {
	*WithT
	*aws.Cloud
	ctx     context.Context
	scaling *assdk.Client
	compute *ec2sdk.Client
	managed *ekssdk.Client
}

func start(t *testing.T) *account {
	t.Helper()
	t.Parallel()
	g := NewWithT(t)
	// It is a Friday, two days before clocks in New York go forward.
	cloud, err := aws.Start(aws.Options{Stepped: true, Clock: clocktesting.NewFakePassiveClock(time.Date(2027, 3, 12, 12, 0, 0, 0, time.UTC))})
	g.Expect(err).ToNot(HaveOccurred())
	t.Cleanup(func() { g.Expect(cloud.Close()).To(Succeed()) })
	config := cloud.Config()
	config.RetryMaxAttempts = 1
	return &account{g, cloud, t.Context(), assdk.NewFromConfig(config), ec2sdk.NewFromConfig(config), ekssdk.NewFromConfig(config)}
}

// code returns the error code of a call, or nothing if it succeeded.
func code[O any](_ O, err error) string {
	if apiError, ok := errors.AsType[smithy.APIError](err); ok {
		return apiError.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// create adds the group "web".
func (a *account) create(options aws.GroupOptions) autoscaling.Group {
	options.Name = "web"
	return lo.Must(a.CreateGroup(options))
}

func (a *account) group() autoscaling.Group {
	a.Settle()
	return lo.Must(a.AutoScaling.Group("web"))
}

// newVersion publishes a release, and adds a version with it to a launch template.
func (a *account) newVersion(templateID string, options aws.ReleaseOptions) (imageID string) {
	imageID = lo.Must(a.Publish(options)).ImageID()
	lo.Must(a.compute.CreateLaunchTemplateVersion(a.ctx, &ec2sdk.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &templateID, SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: &imageID},
	}))
	return imageID
}

func (a *account) update(in assdk.UpdateAutoScalingGroupInput) string {
	in.AutoScalingGroupName = new("web")
	return code(a.scaling.UpdateAutoScalingGroup(a.ctx, &in))
}

func (a *account) suspend(processes ...string) {
	lo.Must(a.scaling.SuspendProcesses(a.ctx, &assdk.SuspendProcessesInput{AutoScalingGroupName: new("web"), ScalingProcesses: processes}))
}

func (a *account) resume() {
	lo.Must(a.scaling.ResumeProcesses(a.ctx, &assdk.ResumeProcessesInput{AutoScalingGroupName: new("web")}))
}

func (a *account) protect(id string) {
	lo.Must(a.scaling.SetInstanceProtection(a.ctx, &assdk.SetInstanceProtectionInput{AutoScalingGroupName: new("web"), InstanceIds: []string{id}, ProtectedFromScaleIn: new(true)}))
}

func (a *account) terminate(id string, decrement bool) string {
	return code(a.scaling.TerminateInstanceInAutoScalingGroup(a.ctx, &assdk.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &decrement}))
}

func version(templateID, name string) *astypes.LaunchTemplateSpecification {
	return &astypes.LaunchTemplateSpecification{LaunchTemplateId: &templateID, Version: &name}
}

func ids(members []autoscaling.Member) []string {
	return lo.Map(members, func(m autoscaling.Member, _ int) string { return m.ID })
}

func images(members []autoscaling.Member) []string {
	return lo.Map(members, func(m autoscaling.Member, _ int) string { return m.ImageID })
}

func sizes(group autoscaling.Group) []int32 {
	return []int32{group.MinSize, group.DesiredCapacity, group.MaxSize}
}

func n(value int32) *int32 {
	return &value
}
