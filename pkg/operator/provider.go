package operator

import (
	"context"

	awsoperator "github.com/aws/karpenter-provider-aws/pkg/operator"
	coreoperator "sigs.k8s.io/karpenter/pkg/operator"
)

// newAWSOperator builds upstream's operator and its AWS providers.
func newAWSOperator() (context.Context, *awsoperator.Operator) {
	return awsoperator.NewOperator(coreoperator.NewOperator())
}
