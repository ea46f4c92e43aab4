package aws_test

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"testing"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// fill sets every member of an SDK type, so that one whose name on the wire is wrong goes missing.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.MethodByName("Values").IsValid():
		v.Set(v.MethodByName("Values").Call(nil)[0].Index(0))
	case v.Kind() == reflect.String:
		v.SetString("<a&b>")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func fullData() ec2types.RequestLaunchTemplateData {
	var data ec2types.RequestLaunchTemplateData
	fill(reflect.ValueOf(&data).Elem())
	data.ImageId, data.UserData = new("ami-1"), new("aGVsbG8=")
	return data
}

func (a *account) describeVersions(in ec2sdk.DescribeLaunchTemplateVersionsInput) []ec2types.LaunchTemplateVersion {
	return lo.Must(a.compute.DescribeLaunchTemplateVersions(a.ctx, &in)).LaunchTemplateVersions
}

func TestANewVersionInheritsEverythingButSnapshots(t *testing.T) {
	a := start(t)
	data := fullData()
	id := lo.Must(a.compute.CreateLaunchTemplate(a.ctx, &ec2sdk.CreateLaunchTemplateInput{LaunchTemplateName: new("full"), LaunchTemplateData: &data})).LaunchTemplate.LaunchTemplateId
	image := a.newVersion(*id, aws.ReleaseOptions{})
	versions := a.describeVersions(ec2sdk.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: id})
	asJSON := func(data *ec2types.ResponseLaunchTemplateData) []byte {
		return lo.Must(json.MarshalIndent(data, "", " "))
	}
	want := wire.Convert[ec2types.ResponseLaunchTemplateData](data)
	a.Expect(asJSON(versions[1].LaunchTemplateData)).To(MatchJSON(asJSON(&want)))
	want.ImageId, want.BlockDeviceMappings[0].Ebs.SnapshotId = &image, nil
	a.Expect(asJSON(versions[0].LaunchTemplateData)).To(MatchJSON(asJSON(&want)))
}

func TestAClientTokenMakesOneVersion(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{}).Template.ID
	create := func(image string) string {
		return code(a.compute.CreateLaunchTemplateVersion(a.ctx, &ec2sdk.CreateLaunchTemplateVersionInput{
			LaunchTemplateId: &id, ClientToken: new("once"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: &image},
		}))
	}
	a.Expect([]string{create("ami-1"), create("ami-1"), create("ami-2")}).To(Equal([]string{"", "", "IdempotentParameterMismatch"}))
	versions := a.describeVersions(ec2sdk.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id})
	a.Expect(versions).To(HaveLen(2))
	a.Expect(versions[0].LaunchTemplateData.UserData).To(BeNil(), "nothing is inherited without a source")
}

func TestUserDataHasALimit(t *testing.T) {
	a := start(t)
	for size, want := range map[int]string{16384: "", 16385: "InvalidUserData.Malformed"} {
		a.Expect(code(a.compute.CreateLaunchTemplate(a.ctx, &ec2sdk.CreateLaunchTemplateInput{
			LaunchTemplateName: new(strconv.Itoa(size)), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{UserData: new(base64.StdEncoding.EncodeToString(make([]byte, size)))},
		}))).To(Equal(want))
	}
}

func TestReadsCanLagBehindANewVersion(t *testing.T) {
	a := start(t)
	id := a.create(aws.GroupOptions{}).Template.ID
	a.EC2.SetReadLag(time.Minute)
	a.newVersion(id, aws.ReleaseOptions{})
	latest := ec2sdk.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}}
	a.Expect(*a.describeVersions(latest)[0].VersionNumber).To(BeEquivalentTo(1))
	a.Advance(time.Minute)
	a.Expect(*a.describeVersions(latest)[0].VersionNumber).To(BeEquivalentTo(2))
}

func TestAVersionInUseCanBeDeletedButNotTheDefault(t *testing.T) {
	a := start(t)
	desired, _ := a.outdated(aws.GroupOptions{})
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{LaunchTemplate: desired.LaunchTemplate})).To(BeEmpty())
	out := lo.Must(a.compute.DeleteLaunchTemplateVersions(a.ctx, &ec2sdk.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: desired.LaunchTemplate.LaunchTemplateId, Versions: []string{"1", "2"}}))
	a.Expect(out.UnsuccessfullyDeletedLaunchTemplateVersions).To(ConsistOf(HaveField("VersionNumber", HaveValue(BeEquivalentTo(1)))))
	a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{DesiredCapacity: n(1)})).To(BeEmpty())
	a.Expect(a.group().Members).To(BeEmpty())
	a.Expect(*a.group().Activities[0].StatusMessage).To(ContainSubstring("Could not find launch template version 2"))
}
