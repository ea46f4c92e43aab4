package kubelet

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet/bootstrap"
)

const (
	// The operating system sees less memory than the instance type states, though more than Karpenter assumes.
	visibleMemoryPercent = 95
	// reservedCPU is the least that an EKS node keeps back, so none has less room than Karpenter assumes.
	reservedCPU       = "60m"
	rootVolume        = "20Gi"
	nodeGroupLabelKey = "eks.amazonaws.com/nodegroup"
)

func newNode(instance Instance, registration bootstrap.Registration, version string) *corev1.Node {
	architecture := lo.Ternary(instance.Type.Architecture == "x86_64", "amd64", instance.Type.Architecture)
	capacity := capacityOf(instance, registration.MaxPods)
	cpu := capacity.Cpu().DeepCopy()
	cpu.Sub(resource.MustParse(reservedCPU))
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: instance.PrivateDNSName,
			Labels: lo.Assign(instance.Labels, registration.Labels, lo.OmitByValues(map[string]string{
				corev1.LabelHostname:           instance.PrivateDNSName,
				corev1.LabelOSStable:           string(corev1.Linux),
				corev1.LabelArchStable:         architecture,
				corev1.LabelInstanceTypeStable: instance.Type.Name,
				corev1.LabelTopologyRegion:     simaws.Region,
				corev1.LabelTopologyZone:       instance.Zone,
				"topology.k8s.aws/zone-id":     instance.ZoneID,
				nodeGroupLabelKey:              instance.NodeGroup,
			}, []string{""})),
		},
		Spec: corev1.NodeSpec{
			ProviderID: instance.ProviderID(),
			Taints: lo.UniqBy(slices.Concat(registration.Taints, instance.Taints), func(taint corev1.Taint) string {
				return taint.Key + ":" + string(taint.Effect)
			}),
		},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: lo.Assign(capacity, corev1.ResourceList{corev1.ResourceCPU: cpu}),
			Conditions:  []corev1.NodeCondition{readyCondition(true)},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: instance.PrivateIP},
				{Type: corev1.NodeInternalDNS, Address: instance.PrivateDNSName},
			},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: version, OSImage: instance.ImageID, OperatingSystem: string(corev1.Linux), Architecture: architecture,
				BootID: bootID(instance.ID, 0),
			},
		},
	}
}

// capacityOf includes accelerators, as though their device plugins had started.
func capacityOf(instance Instance, maxPods int) corev1.ResourceList {
	count := func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }
	return lo.OmitBy(corev1.ResourceList{
		corev1.ResourceCPU:              count(int64(instance.Type.VCPUs)),
		corev1.ResourceMemory:           *resource.NewQuantity((instance.Type.MemoryMiB*visibleMemoryPercent/100)<<20, resource.BinarySI),
		corev1.ResourcePods:             count(int64(maxPods)),
		corev1.ResourceEphemeralStorage: resource.MustParse(rootVolume),
		"nvidia.com/gpu":                count(int64(instance.Type.GPUs)),
		"aws.amazon.com/neuron":         count(int64(instance.Type.NeuronDevices)),
	}, func(_ corev1.ResourceName, quantity resource.Quantity) bool { return quantity.IsZero() })
}

func bootID(instanceID string, reboots int) string {
	return fmt.Sprintf("%s-boot-%d", instanceID, reboots)
}

func readyCondition(ready bool) corev1.NodeCondition {
	return corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             conditionStatus(ready),
		Reason:             lo.Ternary(ready, "KubeletReady", "KubeletNotReady"),
		LastHeartbeatTime:  metav1.Now(),
		LastTransitionTime: metav1.Now(),
	}
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	return lo.Ternary(holds, corev1.ConditionTrue, corev1.ConditionFalse)
}

func newLease(node *corev1.Node) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       &node.Name,
			LeaseDurationSeconds: new(int32(4 * leaseInterval.Seconds())),
			RenewTime:            new(metav1.NowMicro()),
		},
	}
}
