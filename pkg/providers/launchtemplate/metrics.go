package launchtemplate

import (
	"errors"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

const (
	subsystem      = "userdata"
	nodeClassLabel = "nodeclass"
)

var (
	renders = promauto.With(crmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Namespace: metrics.Namespace, Subsystem: subsystem, Name: "renders_total",
		Help: "Launches for which a userData template was rendered. The result is Success, Retrying, or the reason for the failure.",
	}, []string{nodeClassLabel, "result"})
	renderDuration = promauto.With(crmetrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Namespace: metrics.Namespace, Subsystem: subsystem, Name: "render_duration_seconds",
		Help:    "Time to render a userData template for all instance types of one launch, reading Secrets included.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 10),
	}, []string{nodeClassLabel})
	templateValid = promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Namespace: metrics.Namespace, Subsystem: subsystem, Name: "template_valid",
		Help: "Whether the userData template of an EC2NodeClass passed its last validation.",
	}, []string{nodeClassLabel})
)

func recordRender(nodeClass *awsv1.EC2NodeClass, took time.Duration, err error) {
	result := "Success"
	if fault, ok := errors.AsType[*userdata.Error](err); ok {
		result = fault.Reason
	} else if err != nil {
		result = v1alpha1.ReasonRetrying
	}
	renders.WithLabelValues(nodeClass.Name, result).Inc()
	renderDuration.WithLabelValues(nodeClass.Name).Observe(took.Seconds())
}

func forgetMetrics(nodeClass *awsv1.EC2NodeClass) {
	renders.DeletePartialMatch(prometheus.Labels{nodeClassLabel: nodeClass.Name})
	renderDuration.DeleteLabelValues(nodeClass.Name)
	templateValid.DeleteLabelValues(nodeClass.Name)
}
