package operator

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	awsoperator "github.com/aws/karpenter-provider-aws/pkg/operator"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	awslaunchtemplate "github.com/aws/karpenter-provider-aws/pkg/providers/launchtemplate"
	"sigs.k8s.io/controller-runtime/pkg/log"
	coreoperator "sigs.k8s.io/karpenter/pkg/operator"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/launchtemplate"
)

// noEndpoint gets upstream past its check at start-up. It is blanked before anything can launch.
const noEndpoint = "https://no-endpoint.invalid"

// newAWSOperator builds upstream's operator and its AWS providers. Unlike upstream, it can do without a cluster endpoint.
func newAWSOperator() (context.Context, *awsoperator.Operator) {
	ctx, core := coreoperator.NewOperator()
	options := *awsoptions.FromContext(ctx)
	if options.ClusterEndpoint == "" && !options.EKSControlPlane {
		options.ClusterEndpoint = discoverEndpoint(ctx)
	}
	_, op := awsoperator.NewOperator(awsoptions.ToContext(ctx, &options), core)
	if provider, ok := op.LaunchTemplateProvider.(*awslaunchtemplate.DefaultProvider); ok && provider.ClusterEndpoint == noEndpoint {
		provider.ClusterEndpoint = ""
	}
	return ctx, op
}

// discoverEndpoint returns noEndpoint only on a definite answer. After any other failure it returns nothing,
// which leaves upstream to try again and to exit, as it always has.
func discoverEndpoint(ctx context.Context) string {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(awsoperator.NewAWSSDKHTTPClient()), config.WithEC2IMDSRegion())
	if err != nil {
		return ""
	}
	endpoint, err := awsoperator.ResolveClusterEndpoint(ctx, eks.NewFromConfig(awsoperator.WithUserAgent(cfg)))
	if launchtemplate.IsNoCluster(err) {
		log.FromContext(ctx).WithValues("cause", err.Error()).Info("starting without a cluster endpoint, so only Custom EC2NodeClasses that do not use it can launch")
		return noEndpoint
	}
	return endpoint
}
