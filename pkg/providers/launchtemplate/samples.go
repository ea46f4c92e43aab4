package launchtemplate

import (
	"cmp"
	"slices"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	provisioning "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

const exampleValue = "example"

// SampleNodeClaim returns a NodeClaim such as the pool would make. Where pods get to choose the value of a label,
// it takes the first that is allowed, and returns the label's key.
func SampleNodeClaim(nodePool *karpv1.NodePool) (nodeClaim *karpv1.NodeClaim, guessed []string) {
	template := provisioning.NewNodeClaimTemplate(nodePool)
	template.IsStaticNodeClaim = true // so that it asks for no instance types
	nodeClaim = template.ToNodeClaim()
	for key := range nodeClaim.Labels {
		switch requirement := template.Requirements.Get(key); {
		case requirement.Len() <= 1:
		case requirement.Operator() == corev1.NodeSelectorOpIn:
			nodeClaim.Labels[key], guessed = slices.Min(requirement.Values()), append(guessed, key)
		default:
			nodeClaim.Labels[key], guessed = exampleValue, append(guessed, key)
		}
	}
	return nodeClaim, guessed
}

// SampleCapacityTypes returns the capacity types that a NodeClaim allows, the usual ones first.
func SampleCapacityTypes(nodeClaim *karpv1.NodeClaim) []string {
	allowed := requirementsOf(nodeClaim).Get(karpv1.CapacityTypeLabelKey)
	usual := lo.Filter([]string{karpv1.CapacityTypeOnDemand, karpv1.CapacityTypeSpot}, func(capacityType string, _ int) bool { return allowed.Has(capacityType) })
	return lo.Ternary(len(usual) > 0, usual, []string{karpv1.CapacityTypeReserved})
}

// ExamplePool stands in until a class has a pool.
func ExamplePool(nodeClass *awsv1.EC2NodeClass) *karpv1.NodePool {
	nodePool := &karpv1.NodePool{}
	nodePool.Name = exampleValue
	nodePool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: nodeClass.Name}
	return nodePool
}

// sampleLaunches returns a launch for each capacity type and AMI that a NodeClaim could get.
func sampleLaunches(nodeClass *awsv1.EC2NodeClass, nodeClaim *karpv1.NodeClaim, byAMI [][]*cloudprovider.InstanceType) (launches []Launch) {
	requirements := requirementsOf(nodeClaim)
	for _, instanceTypes := range byAMI {
		instanceType, ok := lo.Find(instanceTypes, func(it *cloudprovider.InstanceType) bool { return it.Requirements.Intersects(requirements) == nil })
		if !ok {
			continue
		}
		for _, capacityType := range SampleCapacityTypes(nodeClaim) {
			launches = append(launches, Launch{NodeClass: nodeClass, NodeClaim: nodeClaim, InstanceTypes: []*cloudprovider.InstanceType{instanceType}, CapacityType: capacityType})
		}
	}
	return launches
}

// groupByAMI has a fixed order throughout, so that the same fault gives the same message each time.
func groupByAMI(nodeClass *awsv1.EC2NodeClass, instanceTypes []*cloudprovider.InstanceType) [][]*cloudprovider.InstanceType {
	byName := func(a, b *cloudprovider.InstanceType) int { return cmp.Compare(a.Name, b.Name) }
	groups := lo.Values(amifamily.MapToInstanceTypes(slices.SortedFunc(slices.Values(instanceTypes), byName), nodeClass.Status.AMIs))
	slices.SortFunc(groups, func(a, b []*cloudprovider.InstanceType) int { return byName(a[0], b[0]) })
	return groups
}

func requirementsOf(nodeClaim *karpv1.NodeClaim) scheduling.Requirements {
	return scheduling.NewNodeSelectorRequirementsWithMinValues(nodeClaim.Spec.Requirements...)
}
