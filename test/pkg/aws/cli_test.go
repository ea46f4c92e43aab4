//go:build awscli

package aws_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	ssmsdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// These tests put a second client on the wire. The AWS CLI encodes from its own copy of the API model, and unlike the
// Go SDK it minds the case of names in a reply. It shows that the protocol is AWS's, not that the behaviour is.

// run calls the CLI as the controller, with an environment in which it can find nothing but the simulator.
// The command is split at spaces, and further arguments are passed whole.
func (a *account) run(command string, arguments ...string) (string, error) {
	path, err := exec.LookPath("aws")
	a.Expect(err).ToNot(HaveOccurred(), "these tests need version 2 of the AWS CLI on PATH")
	cli := exec.CommandContext(a.ctx, path, slices.Concat(strings.Fields(command), arguments, []string{"--endpoint-url", a.URL(), "--output", "json"})...)
	cli.Env = append(a.Environment(), "HOME="+os.DevNull, "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_PAGER=", "AWS_MAX_ATTEMPTS=1")
	output, err := cli.CombinedOutput()
	a.Settle()
	return string(output), err
}

func (a *account) cli(command string, arguments ...string) string {
	output, err := a.run(command, arguments...)
	a.Expect(err).ToNot(HaveOccurred(), "aws %s: %s", command, output)
	return output
}

func (a *account) refused(code, command string) {
	output, _ := a.run(command)
	a.Expect(output).To(ContainSubstring("(" + code + ")"))
}

// agree checks that the CLI reads from a reply what the SDK reads, and that this is something.
func (a *account) agree(command string, sdkOutput any) {
	want, got := leaves(lo.Must(json.Marshal(sdkOutput))), leaves([]byte(a.cli(command)))
	a.Expect(want).ToNot(BeEmpty(), command)
	onlySDK, onlyCLI := lo.Difference(want, got)
	a.Expect(onlySDK).To(BeEmpty(), "aws %s missed these", command)
	a.Expect(onlyCLI).To(BeEmpty(), "aws %s read more than the SDK", command)
}

// leaves flattens JSON into "path=value", without what is unset.
func leaves(document []byte) []string {
	var root any
	lo.Must0(json.Unmarshal(document, &root), string(document))
	return flatten("", root)
}

func flatten(path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		return lo.Flatten(lo.MapToSlice(value, func(key string, child any) []string { return flatten(path+"."+strings.ToLower(key), child) }))
	case []any:
		return lo.FlatMap(value, func(child any, i int) []string { return flatten(fmt.Sprint(path, "[", i, "]"), child) })
	case string:
		if t, err := time.Parse(time.RFC3339, value); err == nil {
			return []string{fmt.Sprint(path, "=", t.UTC())}
		}
	}
	return lo.Ternary(value == nil || value == "", nil, []string{fmt.Sprint(path, "=", value)})
}

func TestCLILaunchTemplates(t *testing.T) {
	a := start(t)
	const full = " --launch-template-name full"
	read := &ec2sdk.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: new("full")}
	a.cli("ec2 create-launch-template"+full+" --launch-template-data", string(lo.Must(json.Marshal(fullData()))))
	a.Expect(a.EC2.LaunchTemplates()[0].Latest().Data).To(Equal(wire.Convert[ec2types.ResponseLaunchTemplateData](fullData())))

	created := a.cli("ec2 create-launch-template-version" + full + " --source-version 1 --client-token once --version-description ours --launch-template-data ImageId=ami-2")
	a.Expect(leaves([]byte(created))).To(ContainElements(".launchtemplateversion.versionnumber=2", ".launchtemplateversion.launchtemplatedata.imageid=ami-2"))
	a.refused("IdempotentParameterMismatch", "ec2 create-launch-template-version"+full+" --client-token once --launch-template-data ImageId=ami-3")
	a.cli("ec2 modify-launch-template" + full + " --default-version 2")
	a.agree("ec2 describe-launch-template-versions --page-size 1"+full, lo.Must(a.compute.DescribeLaunchTemplateVersions(a.ctx, read)))
	a.agree("ec2 describe-launch-template-versions --versions $Default",
		lo.Must(a.compute.DescribeLaunchTemplateVersions(a.ctx, &ec2sdk.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Default"}})))
	a.agree("ec2 describe-launch-templates", lo.Must(a.compute.DescribeLaunchTemplates(a.ctx, nil)))
	a.Expect(leaves([]byte(a.cli("ec2 delete-launch-template-versions" + full + " --versions 1 9")))).To(ContainElements(
		".successfullydeletedlaunchtemplateversions[0].versionnumber=1",
		".unsuccessfullydeletedlaunchtemplateversions[0].responseerror.code=launchTemplateVersionDoesNotExist",
	))
}

func TestCLIImagesAndInstances(t *testing.T) {
	a := start(t)
	a.create(aws.GroupOptions{Size: 2})
	a.agree("ec2 describe-images --include-deprecated --page-size 5 --filters Name=state,Values=available", lo.Must(a.compute.DescribeImages(a.ctx, nil)))
	a.agree("ec2 describe-instances --filters Name=instance-id,Values="+strings.Join(ids(a.group().Members), ","), lo.Must(a.compute.DescribeInstances(a.ctx, nil)))
	a.agree("ec2 describe-instance-types", lo.Must(a.compute.DescribeInstanceTypes(a.ctx, nil)))
	const name = "/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_version"
	a.agree("ssm get-parameter --name "+name, lo.Must(ssmsdk.NewFromConfig(a.Config()).GetParameter(a.ctx, &ssmsdk.GetParameterInput{Name: new(name)})))
}

const web = " --auto-scaling-group-name web"

func TestCLIRefreshAndHooks(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{Size: 2, Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("c5.large")}}}).Template.ID
	image := a.newVersion(id, aws.ReleaseOptions{})
	a.cli("autoscaling update-auto-scaling-group"+web+" --mixed-instances-policy",
		`{"LaunchTemplate": {"LaunchTemplateSpecification": {"LaunchTemplateId": "`+id+`", "Version": "2"}, "Overrides": [{"InstanceType": "r5.large"}]}}`)
	a.cli("autoscaling put-lifecycle-hook" + web + " --lifecycle-hook-name join --heartbeat-timeout 300 --default-result ABANDON --lifecycle-transition " + launching)
	a.agree("autoscaling describe-lifecycle-hooks"+web, lo.Must(a.scaling.DescribeLifecycleHooks(a.ctx, &assdk.DescribeLifecycleHooksInput{AutoScalingGroupName: new("web")})))
	a.cli("autoscaling start-instance-refresh" + web + " --strategy Rolling --preferences " +
		"MinHealthyPercentage=100,MaxHealthyPercentage=150,SkipMatching=true,InstanceWarmup=0,ScaleInProtectedInstances=Ignore,StandbyInstances=Ignore")
	a.refused("InstanceRefreshInProgress", "autoscaling start-instance-refresh"+web)
	a.agree("autoscaling describe-instance-refreshes"+web, lo.Must(a.scaling.DescribeInstanceRefreshes(a.ctx, &assdk.DescribeInstanceRefreshesInput{AutoScalingGroupName: new("web")})))
	a.agree("autoscaling describe-auto-scaling-groups --filters Name=tag-key,Values=kubernetes.io/cluster/"+cluster, lo.Must(a.scaling.DescribeAutoScalingGroups(a.ctx, nil)))

	held := web + " --lifecycle-hook-name join --instance-id " + a.joining()[0]
	a.Advance(4 * time.Minute)
	a.cli("autoscaling record-lifecycle-action-heartbeat" + held)
	a.Advance(4 * time.Minute)
	a.cli("autoscaling complete-lifecycle-action --lifecycle-action-result CONTINUE" + held)
	a.refused("ValidationError", "autoscaling complete-lifecycle-action --lifecycle-action-result CONTINUE"+held)
	a.cli("autoscaling cancel-instance-refresh" + web)
	a.cli("autoscaling delete-lifecycle-hook --lifecycle-hook-name join" + web)
	a.Expect(a.status()).To(Equal("Cancelled"))
	a.Expect(images(a.group().InService())).To(ConsistOf(image, Not(Equal(image))))
	a.refused("ActiveInstanceRefreshNotFound", "autoscaling cancel-instance-refresh"+web)
	a.agree("autoscaling describe-scaling-activities --page-size 2"+web, lo.Must(a.scaling.DescribeScalingActivities(a.ctx, nil)))
}

func TestCLISleepAndWake(t *testing.T) {
	a := start(t)
	members := a.create(aws.GroupOptions{Size: 2}).Members
	a.cli("autoscaling put-scheduled-update-group-action"+web+" --scheduled-action-name wake --min-size 2 --max-size 4 --desired-capacity 2"+
		" --start-time 2027-03-12T14:30:00Z --recurrence", "30 * * * *")
	a.agree("autoscaling describe-scheduled-actions"+web, lo.Must(a.scaling.DescribeScheduledActions(a.ctx, nil)))
	a.cli("autoscaling update-auto-scaling-group --min-size 0" + web)
	a.Expect(a.cli("autoscaling terminate-instance-in-auto-scaling-group --should-decrement-desired-capacity --instance-id " + members[0].ID)).To(ContainSubstring("ActivityId"))
	a.Expect(a.group().Members).To(Equal(members[1:]))
	a.Advance(3 * time.Hour)
	a.Expect(sizes(a.group())).To(Equal([]int32{2, 2, 4}))
	a.cli("autoscaling delete-scheduled-action --scheduled-action-name wake" + web)
	a.Expect(a.cli("autoscaling describe-scheduled-actions --query length(ScheduledUpdateGroupActions)")).To(MatchJSON("0"))

	a.Expect(a.IAM.Enforce(iam.KarpenterPolicy)).To(Succeed())
	a.refused("AccessDenied", "autoscaling update-auto-scaling-group --min-size 0"+web)
}

func TestCLINodeGroups(t *testing.T) {
	a := start(t)
	const system = " --cluster-name " + cluster + " --nodegroup-name system"
	a.Expect(a.cli("eks list-nodegroups --cluster-name " + cluster)).To(MatchJSON(`{"nodegroups": []}`))
	a.createManaged(aws.NodeGroupOptions{Size: 1, Tags: map[string]string{"team": "a"}, Taints: []corev1.Taint{{Key: "a", Effect: corev1.TaintEffectNoSchedule}}})
	custom := lo.Must(a.CreateNodeGroup(aws.NodeGroupOptions{Name: "custom", Size: 1, AMIType: ekstypes.AMITypesCustom})).Description.LaunchTemplate.Id
	a.agree("eks list-nodegroups --page-size 1 --cluster-name "+cluster, lo.Must(a.managed.ListNodegroups(a.ctx, &ekssdk.ListNodegroupsInput{ClusterName: new(cluster)})))

	a.cli("eks update-nodegroup-version" + system + " --kubernetes-version 1.34 --release-version " + lo.Must(a.Publish(aws.ReleaseOptions{Broken: true})).ReleaseVersion)
	a.refused("ResourceInUseException", "eks update-nodegroup-config"+system+" --scaling-config minSize=0")
	a.Advance(16 * time.Minute)
	a.Expect(a.outcome()).To(ConsistOf("Failed", "NodeCreationFailure"))
	id := lo.Must(a.EKS.NodeGroup("system")).Updates[0].Id
	a.agree("eks describe-update --nodegroup-name system --name "+cluster+" --update-id "+*id,
		lo.Must(a.managed.DescribeUpdate(a.ctx, &ekssdk.DescribeUpdateInput{Name: new(cluster), NodegroupName: new("system"), UpdateId: id})))

	a.cli("eks update-nodegroup-config" + system + " --scaling-config minSize=0,maxSize=1,desiredSize=0")
	described, group := a.nodeGroup()
	a.Expect(sizes(group)).To(Equal([]int32{0, 0, 1}))
	a.agree("eks describe-nodegroup"+system, ekssdk.DescribeNodegroupOutput{Nodegroup: &described})
	a.refused("ResourceNotFoundException", "eks describe-nodegroup"+system+"s")

	image := a.newVersion(*custom, aws.ReleaseOptions{})
	a.cli("eks update-nodegroup-version --cluster-name " + cluster + " --nodegroup-name custom --launch-template version=2,id=" + *custom)
	a.Expect(*lo.Must(a.EKS.NodeGroup("custom")).Description.ReleaseVersion).To(Equal(image))
}
