package nodegroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// managedRereadsPerPoll bounds the calls that a poll spends on managed node groups that show no sign of change.
const managedRereadsPerPoll = 4

// managedEntry remembers a description, since EKS describes only one node group per call.
type managedEntry struct {
	described *ekstypes.Nodegroup
	// backing is the state of the Auto Scaling group at the time. Any update by EKS changes it.
	backing backingState
	// age counts the polls since.
	age int
}

type backingState struct {
	template nodegroup.TemplateReference
	size     nodegroup.Size
}

// ManagedNodeGroups returns the cluster's managed node groups by name, given the result of AutoScalingGroups. Those
// that are at rest are described again in turn, a few per call, so use Get before acting on one.
func (p *Provider) ManagedNodeGroups(ctx context.Context, autoScalingGroups []nodegroup.Group) ([]nodegroup.Group, error) {
	return p.managedNodeGroups(ctx, autoScalingGroups, p.reusableDescriptions(autoScalingGroups))
}

func (p *Provider) reusableDescriptions(autoScalingGroups []nodegroup.Group) map[string]managedEntry {
	p.mu.Lock()
	defer p.mu.Unlock()
	atRest := lo.Entries(lo.PickBy(p.managed, func(_ string, e managedEntry) bool {
		settled := e.described.Status == ekstypes.NodegroupStatusActive || e.described.Status == ekstypes.NodegroupStatusDegraded
		return settled && e.backing == stateOf(backingGroup(e.described, autoScalingGroups))
	}))
	slices.SortFunc(atRest, func(a, b lo.Entry[string, managedEntry]) int {
		return cmp.Or(cmp.Compare(b.Value.age, a.Value.age), cmp.Compare(a.Key, b.Key))
	})
	return lo.FromEntries(lo.Drop(atRest, managedRereadsPerPoll))
}

func (p *Provider) managedNodeGroups(ctx context.Context, autoScalingGroups []nodegroup.Group, reusable map[string]managedEntry) ([]nodegroup.Group, error) {
	names, err := p.listManaged(ctx)
	if err != nil {
		return nil, err
	}
	var groups []nodegroup.Group
	entries := map[string]managedEntry{}
	for _, name := range names {
		entry, ok := reusable[name]
		if !ok {
			if entry.described, err = p.describeManaged(ctx, name); err != nil {
				return nil, err
			}
		}
		if entry.described == nil {
			continue
		}
		backing := backingGroup(entry.described, autoScalingGroups)
		entries[name] = managedEntry{described: entry.described, backing: stateOf(backing), age: entry.age + 1}
		groups = append(groups, newManagedGroup(entry.described, backing))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.managed = entries
	return groups, nil
}

func (p *Provider) getManaged(ctx context.Context, name string) (nodegroup.Group, bool, error) {
	p.mu.Lock()
	delete(p.managed, name)
	p.mu.Unlock()
	described, err := p.describeManaged(ctx, name)
	if err != nil || described == nil {
		return nodegroup.Group{}, false, err
	}
	var backing nodegroup.Group
	if name := backingName(described); name != "" {
		if backing, _, err = p.Get(ctx, v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: name}); err != nil {
			return nodegroup.Group{}, false, err
		}
	}
	return newManagedGroup(described, backing), true, nil
}

func (p *Provider) listManaged(ctx context.Context) ([]string, error) {
	var names []string
	input := &eks.ListNodegroupsInput{ClusterName: &p.clusterName, MaxResults: aws.Int32(100)}
	for pages := eks.NewListNodegroupsPaginator(p.eks, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing managed node groups, %w", p.explain(err))
		}
		names = append(names, page.Nodegroups...)
	}
	slices.Sort(names)
	return names, nil
}

// describeManaged returns nil for a node group that does not exist.
func (p *Provider) describeManaged(ctx context.Context, name string) (*ekstypes.Nodegroup, error) {
	out, err := p.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &p.clusterName, NodegroupName: &name})
	if hasCode(err, "ResourceNotFoundException") && !says(err, "No cluster found") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("describing managed node group %s, %w", name, p.explain(err))
	}
	return out.Nodegroup, nil
}

func backingName(in *ekstypes.Nodegroup) string {
	return aws.ToString(lo.FirstOrEmpty(lo.FromPtr(in.Resources).AutoScalingGroups).Name)
}

func backingGroup(in *ekstypes.Nodegroup, autoScalingGroups []nodegroup.Group) nodegroup.Group {
	name := backingName(in)
	return lo.FindOrElse(autoScalingGroups, nodegroup.Group{}, func(g nodegroup.Group) bool { return g.Name == name })
}

func stateOf(backing nodegroup.Group) backingState {
	return backingState{template: backing.Launch.Template, size: backing.Size}
}

func newManagedGroup(in *ekstypes.Nodegroup, backing nodegroup.Group) nodegroup.Group {
	scaling, update, template := lo.FromPtr(in.ScalingConfig), lo.FromPtr(in.UpdateConfig), lo.FromPtr(in.LaunchTemplate)
	size := nodegroup.Size{Min: aws.ToInt32(scaling.MinSize), Max: aws.ToInt32(scaling.MaxSize), Desired: aws.ToInt32(scaling.DesiredSize)}
	return nodegroup.Group{
		NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindManaged, Name: aws.ToString(in.NodegroupName)},
		AutoScalingGroup:   backing.Name,
		Tags:               in.Tags,
		Size:               lo.Ternary(backing.Name != "", backing.Size, size),
		Instances:          backing.Instances,
		Zones:              backing.Zones,
		SuspendedProcesses: backing.SuspendedProcesses,
		Deleting:           in.Status == ekstypes.NodegroupStatusDeleting,
		WarmPoolConfig:     cmp.Or(newManagedWarmPool(in.WarmPoolConfig), backing.WarmPoolConfig),
		Launch: nodegroup.Launch{
			Template:      nodegroup.TemplateReference{ID: aws.ToString(template.Id), Name: aws.ToString(template.Name), Version: aws.ToString(template.Version)},
			InstanceTypes: in.InstanceTypes,
		},
		Managed: &nodegroup.Managed{
			Status: string(in.Status),
			Issues: lo.Map(lo.FromPtr(in.Health).Issues, func(i ekstypes.Issue, _ int) string {
				return fmt.Sprintf("%s: %s", i.Code, aws.ToString(i.Message))
			}),
			IssueCodes:        lo.Map(lo.FromPtr(in.Health).Issues, func(i ekstypes.Issue, _ int) string { return string(i.Code) }),
			Size:              size,
			AMIType:           string(in.AmiType),
			KubernetesVersion: aws.ToString(in.Version),
			ReleaseVersion:    aws.ToString(in.ReleaseVersion),
			MaxUnavailable:    max(1, aws.ToInt32(update.MaxUnavailable), (aws.ToInt32(update.MaxUnavailablePercentage)*size.Desired+99)/100),
			TerminatesFirst:   update.UpdateStrategy == ekstypes.NodegroupUpdateStrategiesMinimal,
		},
	}
}
