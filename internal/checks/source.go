// Package checks takes the measurements of health checks in the background.
package checks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	cloudwatchsdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/cloudwatch"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/endpoint"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/httpget"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/prometheus"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Source takes the measurements of one check. Whatever keeps it from measuring is an Unknown result.
type Source interface {
	Measure(ctx context.Context, nodes measurement.Nodes) measurement.Result
}

// Sources returns the source of a valid check, and makes no request.
type Sources func(v1alpha1.HealthCheck) Source

// NewSources returns the sources that the API offers.
func NewSources(config aws.Config, readSecret endpoint.ReadSecret) Sources {
	return func(check v1alpha1.HealthCheck) Source {
		switch {
		case check.Prometheus != nil:
			return prometheus.New(*check.Prometheus, readSecret)
		case check.HTTP != nil:
			return httpget.New(*check.HTTP, readSecret)
		}
		return cloudwatch.New(*check.CloudWatch, cloudwatchsdk.NewFromConfig(config))
	}
}
