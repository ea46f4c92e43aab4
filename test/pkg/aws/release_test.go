package aws_test

import (
	"testing"

	ec2sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ssmsdk "github.com/aws/aws-sdk-go-v2/service/ssm"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

func (a *account) parameter(name string) string {
	return *lo.Must(ssmsdk.NewFromConfig(a.Config()).GetParameter(a.ctx, &ssmsdk.GetParameterInput{Name: &name})).Parameter.Value
}

func TestParametersFollowTheRecommendedRelease(t *testing.T) {
	for family, name := range map[aws.Family]string{
		aws.AL2023:       "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id",
		aws.AL2:          "/aws/service/eks/optimized-ami/1.34/amazon-linux-2/recommended/image_id",
		aws.Bottlerocket: "/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_id",
		aws.Windows2022:  "/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34/image_id",
	} {
		t.Run(string(family), func(t *testing.T) {
			a := start(t)
			first := a.Recommended(family)
			lo.Must(a.Publish(aws.ReleaseOptions{Family: family, Unlisted: true}))
			lo.Must(a.Publish(aws.ReleaseOptions{Family: family, OmitVariants: []aws.Variant{aws.Standard}}))
			a.Expect(a.parameter(name)).To(Equal(first.ImageID()))
			next := lo.Must(a.Publish(aws.ReleaseOptions{Family: family}))
			a.Expect(a.parameter(name)).To(Equal(next.ImageID()))
			a.Recommend(first)
			a.Expect(a.parameter(name)).To(Equal(first.ImageID()))
		})
	}
}

func TestWithdrawnImagesAreHidden(t *testing.T) {
	a := start(t)
	image := a.Recommended(aws.AL2023).Images[aws.Standard]
	found := func(in ec2sdk.DescribeImagesInput) []ec2types.Image {
		return lo.Must(a.compute.DescribeImages(a.ctx, &in)).Images
	}
	byName := []ec2types.Filter{{Name: new("name"), Values: []string{"amazon-eks-node-al2023-x86_64-standard-*"}}}
	a.Expect(found(ec2sdk.DescribeImagesInput{Filters: byName})).To(ConsistOf(HaveField("ImageId", HaveValue(Equal(image.ID)))))
	a.Expect(a.EC2.DeprecateImage(image.ID, a.Now())).To(Succeed())
	a.Expect(found(ec2sdk.DescribeImagesInput{Filters: byName})).To(BeEmpty())
	a.Expect(found(ec2sdk.DescribeImagesInput{Filters: byName, IncludeDeprecated: new(true)})).To(HaveLen(1))
	a.Expect(a.EC2.DeregisterImage(image.ID)).To(Succeed())
	a.Expect(code(a.compute.DescribeImages(a.ctx, &ec2sdk.DescribeImagesInput{ImageIds: []string{image.ID}}))).To(Equal("InvalidAMIID.NotFound"))
}
