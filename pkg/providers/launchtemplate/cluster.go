package launchtemplate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	sdk "github.com/aws/karpenter-provider-aws/pkg/aws"
	"github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	upstream "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	"github.com/aws/smithy-go"
	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// askInterval is how long a refusal from EKS stands. It may only have been a missing permission.
	askInterval = time.Minute
	askTimeout  = 10 * time.Second
)

// IsNoCluster reports whether DescribeCluster said that there is no cluster for us to see, as opposed to failing.
func IsNoCluster(err error) bool {
	apiErr, ok := errors.AsType[smithy.APIError](err)
	return ok && (apiErr.ErrorCode() == "ResourceNotFoundException" || apiErr.ErrorCode() == "AccessDeniedException")
}

// cluster finds the two facts that only EKS can give, when a class needs them.
type cluster struct {
	provider *upstream.DefaultProvider
	eks      sdk.EKSAPI
	clock    clock.Clock

	// mu also guards the provider's ClusterEndpoint. To write that takes the provider's own lock as well.
	mu                 sync.Mutex
	endpointAskedAfter time.Time
	cidrAskedAfter     time.Time
}

func (c *cluster) options(ctx context.Context, nodeClass *awsv1.EC2NodeClass, labels map[string]string) (*amifamily.Options, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.provider.CreateAMIOptions(ctx, nodeClass, labels, nil)
}

// resolveEndpoint reports whether there is an endpoint. If the controller started without one, it asks EKS again,
// so that repairing an IAM policy needs no restart.
func (c *cluster) resolveEndpoint(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.provider.ClusterEndpoint != "" || c.clock.Now().Before(c.endpointAskedAfter) {
		return c.provider.ClusterEndpoint != ""
	}
	c.endpointAskedAfter = c.clock.Now().Add(askInterval)
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	described, err := c.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &options.FromContext(ctx).ClusterName})
	if err != nil {
		if !IsNoCluster(err) {
			log.FromContext(ctx).Error(err, "failed detecting cluster endpoint")
		}
		return false
	}
	c.provider.Lock()
	defer c.provider.Unlock()
	c.provider.ClusterEndpoint = lo.FromPtr(lo.FromPtr(described.Cluster).Endpoint)
	log.FromContext(ctx).WithValues("cluster-endpoint", c.provider.ClusterEndpoint).Info("discovered cluster endpoint")
	return c.provider.ClusterEndpoint != ""
}

// resolveCIDR leaves the CIDR empty where there is no EKS cluster, and fails where that is not known.
func (c *cluster) resolveCIDR(ctx context.Context) error {
	c.mu.Lock()
	refused := c.clock.Now().Before(c.cidrAskedAfter)
	c.mu.Unlock()
	if refused {
		return nil
	}
	err := c.provider.ResolveClusterCIDR(ctx)
	if IsNoCluster(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cidrAskedAfter = c.clock.Now().Add(askInterval)
	} else if err != nil {
		return fmt.Errorf("resolving cluster CIDR, %w", err)
	}
	return nil
}
