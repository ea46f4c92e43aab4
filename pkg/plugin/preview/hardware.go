package preview

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// Only EC2 knows an instance type's hardware. Offline, the network limits come from the table that upstream ships,
// and the processor and memory from EC2's naming scheme.

var (
	multipleSize  = regexp.MustCompile(`^(?:metal-)?(\d+)xl`)
	armFamily     = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*(-flex)?)$`)
	burstableSize = map[string]int64{"nano": 512, "micro": 1024, "small": 2048, "medium": 4096}
	// mibPerCPU is by the first letter of the family. Others are taken as general purpose.
	mibPerCPU = map[byte]int64{'a': 2048, 'c': 2048, 'r': 8192, 'i': 8192, 'z': 8192, 'x': 16384}

	// estimatedLabels are the requirements of a pool that a name is enough to check.
	estimatedLabels = []string{
		corev1.LabelInstanceTypeStable, corev1.LabelArchStable, awsv1.LabelInstanceCategory, awsv1.LabelInstanceFamily,
		awsv1.LabelInstanceGeneration, awsv1.LabelInstanceSize, awsv1.LabelInstanceCPU, awsv1.LabelInstanceMemory,
	}
)

// instanceTypeNames returns every known type, the most ordinary first.
func instanceTypeNames() []string {
	return append([]string{"m5.large", "m6g.large", "c5.large", "c6g.large"}, slices.Sorted(maps.Keys(instancetype.Limits))...)
}

func describeInstanceType(name string) (ec2types.InstanceTypeInfo, error) {
	limits, ok := instancetype.Limits[name]
	if !ok {
		return ec2types.InstanceTypeInfo{}, fmt.Errorf("%q is not an instance type that this version knows; write one such as m5.large", name)
	}
	family, size, _ := strings.Cut(name, ".")
	cpus := estimateCPUs(family, size)
	memory := int64(cpus) * lo.ValueOr(mibPerCPU, family[0], 4096)
	if mib, ok := burstableSize[size]; ok && family[0] == 't' {
		memory = mib
	}
	return ec2types.InstanceTypeInfo{
		InstanceType: ec2types.InstanceType(name),
		VCpuInfo:     &ec2types.VCpuInfo{DefaultVCpus: &cpus},
		MemoryInfo:   &ec2types.MemoryInfo{SizeInMiB: &memory},
		ProcessorInfo: &ec2types.ProcessorInfo{SupportedArchitectures: []ec2types.ArchitectureType{
			lo.Ternary(armFamily.MatchString(family), ec2types.ArchitectureTypeArm64, ec2types.ArchitectureTypeX8664),
		}},
		NetworkInfo: &ec2types.NetworkInfo{
			DefaultNetworkCardIndex:   new(int32(0)),
			NetworkCards:              []ec2types.NetworkCardInfo{{MaximumNetworkInterfaces: new(int32(defaultInterfaces(limits)))}},
			Ipv4AddressesPerInterface: new(int32(limits.IPv4PerInterface)),
		},
	}, nil
}

func defaultInterfaces(limits *instancetype.VPCLimits) int {
	card, ok := lo.Find(limits.NetworkCards, func(card instancetype.NetworkCard) bool {
		return int(card.NetworkCardIndex) == limits.DefaultNetworkCardIndex
	})
	return lo.Ternary(ok, int(card.MaximumNetworkInterfaces), limits.Interface)
}

func networkLimits(name string) (amifamily.ENILimits, bool) {
	limits, ok := instancetype.Limits[name]
	if !ok {
		return amifamily.ENILimits{}, false
	}
	return amifamily.ENILimits{DefaultENIs: defaultInterfaces(limits), IPv4PerENI: limits.IPv4PerInterface}, true
}

func estimateCPUs(family, size string) int32 {
	if match := multipleSize.FindStringSubmatch(size); match != nil {
		multiple, _ := strconv.ParseInt(match[1], 10, 16)
		return 4 * int32(multiple)
	}
	switch {
	case size == "metal":
		return largestCPUs(family)
	case size == "xlarge":
		return 4
	case size == "large" || family[0] == 't':
		return 2
	default:
		return 1
	}
}

func largestCPUs(family string) int32 {
	largest := int32(1)
	for name := range instancetype.Limits {
		if size, ok := strings.CutPrefix(name, family+"."); ok && size != "metal" {
			largest = max(largest, estimateCPUs(family, size))
		}
	}
	return largest
}

func allows(requirements scheduling.Requirements, instanceType *cloudprovider.InstanceType) bool {
	return lo.EveryBy(estimatedLabels, func(key string) bool {
		return !requirements.Has(key) || requirements.Get(key).Has(instanceType.Requirements.Get(key).Any())
	})
}
