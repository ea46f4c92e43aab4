package launchtemplate

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awsfake "github.com/aws/karpenter-provider-aws/pkg/fake"
	"github.com/aws/smithy-go"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

func withoutEKS(t *testing.T, code string) *fixture {
	f := newFixture(t)
	f.stock.ClusterEndpoint = ""
	f.stock.ClusterCIDR.Store(nil)
	f.eks.DescribeClusterBehavior.Error.Set(&smithy.GenericAPIError{Code: code}, awsfake.MaxCalls(0))
	return f
}

func TestWithoutEKS(t *testing.T) {
	f := withoutEKS(t, "ResourceNotFoundException")
	f.Expect(f.userData(newClass(awsv1.AMIFamilyCustom, "plain"))).To(Equal("plain"))
	f.Expect(f.userData(newClass(awsv1.AMIFamilyCustom, marker+"{{ .ClusterName }}"))).To(Equal("prod"))
	f.Expect(f.eks.DescribeClusterBehavior.Calls()).To(BeZero())

	for range 3 {
		f.Expect(f.userData(newClass(awsv1.AMIFamilyCustom, marker+"[{{ .ClusterCIDR }}]"))).To(Equal("[]"))
		for _, class := range []*awsv1.EC2NodeClass{newClass(awsv1.AMIFamilyCustom, marker+"{{ .ClusterEndpoint }}"), newClass(awsv1.AMIFamilyBottlerocket, "")} {
			_, err := f.ensure(f.provider, class, newClaim())
			f.Expect(err).To(HaveField("Reason", apis.ReasonClusterEndpointUnknown))
		}
	}
	f.Expect(f.eks.DescribeClusterBehavior.Calls()).To(Equal(2), "once for the endpoint, and once for the CIDR")
}

func TestEndpointArrivesWithThePermission(t *testing.T) {
	f := withoutEKS(t, "AccessDeniedException")
	class := newClass(awsv1.AMIFamilyCustom, marker+"{{ .ClusterEndpoint }}")
	f.Expect(f.ensure(f.provider, class, newClaim())).Error().To(HaveOccurred())

	f.eks.Reset()
	f.eks.DescribeClusterBehavior.Output.Set(&eks.DescribeClusterOutput{Cluster: &ekstypes.Cluster{Endpoint: new("https://found.example")}})
	f.clock.Step(askInterval)
	f.Expect(f.userData(class)).To(Equal("https://found.example"))
}

func TestPassingErrorIsNotAnEmptyCIDR(t *testing.T) {
	f := withoutEKS(t, "ThrottlingException")
	_, err := f.ensure(f.provider, newClass(awsv1.AMIFamilyCustom, marker+"{{ .ClusterCIDR }}"), newClaim())
	f.Expect(err).To(MatchError(ContainSubstring("resolving cluster CIDR")))
}
