package launchtemplate

import (
	"strings"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	upstream "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// userDataByFamily is user data in each family's own format, with a gap for a value.
var userDataByFamily = map[string]string{
	awsv1.AMIFamilyCustom:       "\r\n#!/bin/sh\r\necho VALUE",
	awsv1.AMIFamilyAL2:          "#!/bin/sh\necho VALUE\n",
	awsv1.AMIFamilyAL2023:       "#!/bin/sh\necho VALUE\n",
	awsv1.AMIFamilyBottlerocket: "[settings]\nmotd = \"VALUE\"\n",
	awsv1.AMIFamilyWindows2019:  "Write-Host VALUE\n",
	awsv1.AMIFamilyWindows2022:  "Write-Host VALUE\n",
	awsv1.AMIFamilyWindows2025:  "Write-Host VALUE\n",
}

func namesOf(templates []*upstream.LaunchTemplate, err error) []string {
	return lo.Map(lo.Must(templates, err), func(template *upstream.LaunchTemplate, _ int) string { return template.Name })
}

// Upstream names a launch template by a hash of all that goes into it, so equal names are equal launch templates.
func TestUnmarkedTextMakesUpstreamsLaunchTemplates(t *testing.T) {
	for family, text := range userDataByFamily {
		t.Run(family, func(t *testing.T) {
			f := newFixture(t)
			class := newClass(family, strings.ReplaceAll(text, "VALUE", "{{ .ClusterName }}"))
			f.Expect(namesOf(f.ensure(f.provider, class, newClaim()))).To(ConsistOf(namesOf(f.ensure(f.stock, class, newClaim()))))
			f.Expect(f.userData(class)).To(ContainSubstring("{{ .ClusterName }}"))
			f.Expect(f.eks.DescribeClusterBehavior.Calls()).To(BeZero())
		})
	}
}

func TestTemplateMakesWhatItsOutputWouldHave(t *testing.T) {
	for family, text := range userDataByFamily {
		t.Run(family, func(t *testing.T) {
			f := newFixture(t)
			templated := newClass(family, marker+strings.ReplaceAll(text, "VALUE", "{{ .ClusterName }}-{{ .NodePool }}-{{ .CapacityType }}"))
			written := newClass(family, strings.ReplaceAll(text, "VALUE", "prod-batch-spot"))
			before := templated.DeepCopy()
			f.Expect(namesOf(f.ensure(f.provider, templated, newClaim()))).To(ConsistOf(namesOf(f.ensure(f.stock, written, newClaim()))))
			f.Expect(templated).To(Equal(before))
		})
	}
}

func TestProbeGivesValuesAndLeavesNoTrace(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, marker+"{{ .NodeLabels }} {{ .NodeTaints }} {{ .Kubelet.MaxPods }} {{ .Kubelet.ClusterDNS }} "+
		"{{ .ClusterEndpoint }} {{ .ClusterCIDR }} {{ .CABundle }} {{ .InstanceStorePolicy }} {{ .Region }} {{ .KubernetesVersion }} {{ .NodeClass }}")
	class.Spec.InstanceStorePolicy = new(awsv1.InstanceStorePolicyRAID0)
	data := f.launchData(f.provider, class, newClaim(), "m5.large")
	f.Expect(userDataOf(data)).To(Equal("karpenter.sh/capacity-type=spot,karpenter.sh/nodepool=batch,team=etl " +
		"cni:NoExecute,dedicated=etl:NoSchedule,karpenter.sh/unregistered:NoExecute 29 [10.100.0.10] " +
		"https://api.example 10.100.0.0/16 Q0E= RAID0 us-west-2 1.34 class"))
	f.Expect(data.BlockDeviceMappings).To(BeEmpty())
}

func TestRendersForEachGroupOfInstanceTypes(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, marker+"{{ .AMIID }} {{ .Architecture }} {{ .Kubelet.MaxPods }}")
	templates, err := f.ensure(f.provider, class, newClaim(), "m5.large", "m7i-flex.large", "m5.xlarge", "c6g.large")
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(lo.SliceToMap(templates, func(template *upstream.LaunchTemplate) (string, int) {
		return userDataOf(f.created(template)), len(template.InstanceTypes)
	})).To(Equal(map[string]int{"ami-amd64 amd64 29": 2, "ami-amd64 amd64 58": 1, "ami-arm64 arm64 29": 1}))
}

func TestNoMoreLaunchTemplatesThanAL2023(t *testing.T) {
	made := func(class *awsv1.EC2NodeClass) int {
		f := newFixture(t)
		for range 5 {
			f.Expect(f.ensure(f.provider, class, newClaim())).NotTo(BeEmpty())
		}
		return f.ec2.CreateLaunchTemplateBehavior.Calls()
	}
	NewWithT(t).Expect(made(newClass(awsv1.AMIFamilyCustom, marker+"{{ toJson . }}"))).To(Equal(made(newClass(awsv1.AMIFamilyAL2023, ""))))
}

func TestEachReservationGetsOneLaunchTemplate(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, marker+"{{ .CapacityType }}")
	instanceTypes := f.instanceTypes(class, "m5.large")
	instanceTypes[0].Offerings = lo.Map([]string{"cr-1", "cr-2"}, func(id string, _ int) *cloudprovider.Offering {
		return &cloudprovider.Offering{Requirements: scheduling.NewLabelRequirements(map[string]string{
			karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeReserved, cloudprovider.ReservationIDLabel: id, corev1.LabelTopologyZone: "a",
			awsv1.LabelCapacityReservationType: string(awsv1.CapacityReservationTypeDefault),
		})}
	})
	f.Expect(f.provider.EnsureAll(f.ctx, class, newClaim(), instanceTypes, karpv1.CapacityTypeReserved, nil, "default")).
		To(ConsistOf(HaveField("CapacityReservationID", "cr-1"), HaveField("CapacityReservationID", "cr-2")))
}

func TestOutputThatUpstreamCannotMerge(t *testing.T) {
	f := newFixture(t)
	_, err := f.ensure(f.provider, newClass(awsv1.AMIFamilyBottlerocket, marker+"motd = {{ .ClusterName }}"), newClaim())
	f.Expect(err).To(MatchError(ContainSubstring("does not render to valid Bottlerocket user data")))

	_, err = f.ensure(f.provider, newClass(awsv1.AMIFamilyAL2023, marker+`{{ repeat 16300 "x" }}`), newClaim())
	f.Expect(err).To(HaveField("Reason", apis.ReasonUserDataSizeLimitExceeded))
	f.Expect(f.ec2.CreateLaunchTemplateBehavior.Calls()).To(BeZero())
	f.Expect(f.provider.failures).To(HaveLen(2))
}

func TestDryRunLeavesTheTemplateOut(t *testing.T) {
	f := newFixture(t)
	class := newClass(awsv1.AMIFamilyCustom, marker+`{{ required "no team" .Labels.team }}`)
	f.Expect(userDataOf(f.launchData(f.provider.DryRun(), class, &karpv1.NodeClaim{}, "m5.large"))).To(BeEmpty())
}
