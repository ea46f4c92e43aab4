package eks

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// NodeGroupTagKey is on a node group's Auto Scaling group and instances.
const NodeGroupTagKey = "eks:nodegroup-name"

const terminationHook = "Terminate-LC-Hook"

var nodeGroupName = regexp.MustCompile(`^[0-9A-Za-z][A-Za-z0-9\-_]{0,62}$`)

// NodeGroup is a snapshot of a managed node group. What it points to is shared, and must not be changed.
type NodeGroup struct {
	// Group is the name of its Auto Scaling group.
	Name, Group string
	Description types.Nodegroup
	// Updates are newest first.
	Updates []types.Update
}

// nodeGroup is a node group's state. Replies point into it, so its pointers and maps are replaced, never written through.
type nodeGroup struct {
	types.Nodegroup
	service *Service
	group   string
	// template is the version of EKS's own launch template that the Auto Scaling group should have.
	template ec2.TemplateReference
	updates  []*update
	// leaving has when each instance was first seen in the termination hook.
	leaving map[string]time.Time
	// resizedAt is when the Auto Scaling group's desired capacity was first seen to differ.
	resizedAt time.Time
	issue     types.NodegroupIssueCode
}

// Create adds a node group, which is active at once.
func (s *Service) Create(in *sdk.CreateNodegroupInput) error {
	return wire.Invoke(onCluster(s, s.createNodeGroup), in)
}

// NodeGroup returns one node group.
func (s *Service) NodeGroup(name string) (NodeGroup, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n, ok := s.nodeGroups[name]; ok {
		return n.snapshot(), true
	}
	return NodeGroup{}, false
}

// NodeGroups returns the node groups, by name.
func (s *Service) NodeGroups() []NodeGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return lo.Map(slices.Sorted(maps.Keys(s.nodeGroups)), func(name string, _ int) NodeGroup { return s.nodeGroups[name].snapshot() })
}

func (n *nodeGroup) snapshot() NodeGroup {
	updates := lo.Map(n.updates, func(u *update, _ int) types.Update { return u.Update })
	slices.Reverse(updates)
	return NodeGroup{Name: *n.NodegroupName, Group: n.group, Description: n.Nodegroup, Updates: updates}
}

func (s *Service) listNodeGroups(caller wire.Caller, in *sdk.ListNodegroupsInput) (*sdk.ListNodegroupsOutput, error) {
	page, next, err := wire.Page(caller, paging(), slices.Sorted(maps.Keys(s.nodeGroups)), in.MaxResults, in.NextToken)
	return &sdk.ListNodegroupsOutput{Nodegroups: page, NextToken: next}, err
}

func (n *nodeGroup) describe(wire.Caller, *sdk.DescribeNodegroupInput) (*sdk.DescribeNodegroupOutput, error) {
	return &sdk.DescribeNodegroupOutput{Nodegroup: new(n.Nodegroup)}, nil
}

func (n *nodeGroup) delete(wire.Caller, *sdk.DeleteNodegroupInput) (*sdk.DeleteNodegroupOutput, error) {
	if err := n.requireIdle(); err != nil {
		return nil, err
	}
	_ = n.service.deps.AutoScaling.Delete(n.group) // It fails only if someone has already deleted the group.
	delete(n.service.nodeGroups, *n.NodegroupName)
	n.Status = types.NodegroupStatusDeleting
	return &sdk.DeleteNodegroupOutput{Nodegroup: new(n.Nodegroup)}, nil
}

func (s *Service) createNodeGroup(caller wire.Caller, in *sdk.CreateNodegroupInput) (*sdk.CreateNodegroupOutput, error) {
	name, id := lo.FromPtr(in.NodegroupName), wire.NewUUID()
	if !nodeGroupName.MatchString(name) {
		return nil, invalid("The name of a node group must match %s", nodeGroupName)
	}
	if s.nodeGroups[name] != nil {
		return nil, inUse("NodeGroup already exists with name %s and cluster name %s", name, s.cluster.Name)
	}
	n := &nodeGroup{service: s, group: "eks-" + name + "-" + id, Nodegroup: wire.Overlay(types.Nodegroup{
		NodegroupArn: new(nodeGroupARN(s.cluster.Name, name, id)), Status: types.NodegroupStatusActive, Health: &types.NodegroupHealth{},
		CreatedAt: new(s.deps.Now()), ModifiedAt: new(s.deps.Now()), AmiType: types.AMITypesAl2023X8664Standard, CapacityType: types.CapacityTypesOnDemand,
		UpdateConfig: &types.NodegroupUpdateConfig{MaxUnavailable: new(int32(1))},
	}, wire.Convert[types.Nodegroup](in))}
	n.ScalingConfig = new(wire.Overlay(types.NodegroupScalingConfig{MinSize: new(int32(1)), MaxSize: new(int32(2)), DesiredSize: new(int32(2))}, lo.FromPtr(in.ScalingConfig)))
	if err := cmp.Or(wire.Refuse(in, "WarmPoolConfig", "RemoteAccess"), validateScaling(*n.ScalingConfig), validateUpdateConfig(n.UpdateConfig)); err != nil {
		return nil, err
	}
	first, err := n.resolve(caller, in.LaunchTemplate, in.Version, in.ReleaseVersion)
	if err != nil {
		return nil, err
	}
	if err := n.createGroup(first, id); err != nil {
		return nil, invalid("%s", wire.AsError(err).Message)
	}
	n.adopt(first)
	s.nodeGroups[name] = n
	return &sdk.CreateNodegroupOutput{Nodegroup: new(n.Nodegroup)}, nil
}

// createGroup makes the Auto Scaling group, on a launch template that belongs to EKS. It gets none of the node group's tags.
func (n *nodeGroup) createGroup(first image, id string) error {
	cluster := *n.ClusterName
	tags := map[string]string{"eks:cluster-name": cluster, NodeGroupTagKey: *n.NodegroupName}
	template, err := n.service.deps.EC2.CreateLaunchTemplate("eks-"+id, tags, first.data)
	if err != nil {
		return err
	}
	n.template = ec2.TemplateReference{ID: template.ID, Version: "1"}
	n.Resources = &types.NodegroupResources{AutoScalingGroups: []types.AutoScalingGroup{{Name: &n.group}}}
	if len(n.InstanceTypes) == 0 && first.data.InstanceType == "" {
		n.InstanceTypes = []string{"t3.medium"}
	}
	policy := n.policy()
	policy.LaunchTemplate.Overrides = lo.Map(n.InstanceTypes, func(name string, _ int) astypes.LaunchTemplateOverrides {
		return astypes.LaunchTemplateOverrides{InstanceType: &name}
	})
	policy.InstancesDistribution = &astypes.InstancesDistribution{
		OnDemandPercentageAboveBaseCapacity: new(lo.Ternary[int32](n.CapacityType == types.CapacityTypesSpot, 0, 100)),
	}
	tags = lo.Assign(tags, map[string]string{
		"kubernetes.io/cluster/" + cluster: "owned", "k8s.io/cluster-autoscaler/" + cluster: "owned", "k8s.io/cluster-autoscaler/enabled": "true",
	})
	return n.service.deps.AutoScaling.Create(&assdk.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &n.group, MixedInstancesPolicy: policy, VPCZoneIdentifier: new(strings.Join(n.Subnets, ",")),
		MinSize: n.ScalingConfig.MinSize, MaxSize: n.ScalingConfig.MaxSize, DesiredCapacity: n.ScalingConfig.DesiredSize,
		TerminationPolicies: []string{"AllocationStrategy", "OldestLaunchTemplate", "OldestInstance"},
		Tags:                autoscaling.PropagatedTags(tags),
		LifecycleHookSpecificationList: []astypes.LifecycleHookSpecification{{
			LifecycleHookName: new(terminationHook), LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"),
			DefaultResult: new("CONTINUE"), HeartbeatTimeout: new(int32(1800)),
		}},
	})
}

func (n *nodeGroup) policy() *astypes.MixedInstancesPolicy {
	return &astypes.MixedInstancesPolicy{LaunchTemplate: &astypes.LaunchTemplate{
		LaunchTemplateSpecification: &astypes.LaunchTemplateSpecification{LaunchTemplateId: new(n.template.ID), Version: new(n.template.Version)},
	}}
}

func (n *nodeGroup) updateGroup(changes assdk.UpdateAutoScalingGroupInput) error {
	changes.AutoScalingGroupName = &n.group
	return n.service.deps.AutoScaling.Update(&changes)
}
