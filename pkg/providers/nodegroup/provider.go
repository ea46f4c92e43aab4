// Package nodegroup reads and changes the cluster's Auto Scaling groups and EKS managed node groups. It makes the calls
// and decides nothing. Every error that AWS answers with is a *nodegroup.APIError, which names the IAM action.
package nodegroup

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// Provider is safe for concurrent use. It makes no call until it is asked something.
type Provider struct {
	clusterName string
	autoscaling *autoscaling.Client
	ec2         *ec2.Client
	eks         *eks.Client
	ssm         *ssm.Client

	// What AWS never changes is read once.
	versions *memo[nodegroup.TemplateReference, nodegroup.TemplateVersion]
	images   *memo[string, nodegroup.Image]
	machines *memo[string, nodegroup.Machine]
	releases *memo[string, string]

	mu      sync.Mutex
	managed map[string]managedEntry
}

// NewProvider returns a provider for the groups of one cluster.
func NewProvider(cfg aws.Config, clusterName string) *Provider {
	return &Provider{
		clusterName: clusterName,
		autoscaling: autoscaling.NewFromConfig(cfg, func(o *autoscaling.Options) {
			o.Retryer = retry.AddWithErrorCodes(o.Retryer, codeResourceContention)
		}),
		ec2: ec2.NewFromConfig(cfg),
		eks: eks.NewFromConfig(cfg),
		ssm: ssm.NewFromConfig(cfg),

		versions: newMemo[nodegroup.TemplateReference, nodegroup.TemplateVersion](),
		images:   newMemo[string, nodegroup.Image](),
		machines: newMemo[string, nodegroup.Machine](),
		releases: newMemo[string, string](),
	}
}

// Discover returns the groups that the selector takes, freshly described: Auto Scaling groups and then managed node
// groups, each by name. It returns all of them or an error, so a group that is missing does not exist.
func (p *Provider) Discover(ctx context.Context, selector v1alpha1.NodeGroupSelector) ([]nodegroup.Group, error) {
	return p.discover(ctx, selector, func(ctx context.Context, groups []nodegroup.Group) ([]nodegroup.Group, error) {
		return p.managedNodeGroups(ctx, groups, nil)
	})
}

// Survey is Discover in a few calls, as ManagedNodeGroups makes them. It shows that nothing has changed, and is not for acting on.
func (p *Provider) Survey(ctx context.Context, selector v1alpha1.NodeGroupSelector) ([]nodegroup.Group, error) {
	return p.discover(ctx, selector, p.ManagedNodeGroups)
}

func (p *Provider) discover(ctx context.Context, selector v1alpha1.NodeGroupSelector,
	listManaged func(context.Context, []nodegroup.Group) ([]nodegroup.Group, error),
) ([]nodegroup.Group, error) {
	if len(selector.AutoScalingGroupSelectorTerms)+len(selector.ManagedNodeGroupSelectorTerms) == 0 {
		return nil, nil
	}
	groups, err := p.AutoScalingGroups(ctx)
	if err != nil {
		return nil, err
	}
	if len(selector.ManagedNodeGroupSelectorTerms) > 0 {
		managed, err := listManaged(ctx, groups)
		if err != nil {
			return nil, err
		}
		groups = append(groups, managed...)
	}
	return slices.DeleteFunc(groups, func(g nodegroup.Group) bool { return !nodegroup.Selects(selector, g) }), nil
}

// Get describes one group afresh, whatever its tags, and reports whether it exists. It is for undoing what was done to
// a group that is no longer selected.
func (p *Provider) Get(ctx context.Context, ref v1alpha1.NodeGroupReference) (nodegroup.Group, bool, error) {
	if ref.Kind == v1alpha1.NodeGroupKindManaged {
		return p.getManaged(ctx, ref.Name)
	}
	described, err := p.describeGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{ref.Name}})
	if err != nil || len(described) == 0 {
		return nodegroup.Group{}, false, err
	}
	return newGroup(described[0]), true, nil
}

// Rolling reports whether anyone's instance refresh or EKS update is in progress on the group. For an Auto Scaling
// group that costs a call, which is why Discover leaves it out.
func (p *Provider) Rolling(ctx context.Context, g nodegroup.Group) (bool, error) {
	if g.Managed != nil {
		return g.Managed.Updating(), nil
	}
	refreshes, err := p.Refreshes(ctx, g)
	if err != nil {
		return false, fmt.Errorf("checking for a roll, %w", err)
	}
	return slices.ContainsFunc(refreshes, nodegroup.Roll.Active), nil
}
