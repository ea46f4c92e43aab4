package operator

import (
	"runtime"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	coreoperator "sigs.k8s.io/karpenter/pkg/operator"
	"sigs.k8s.io/karpenter/pkg/utils/env"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/metrics"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/version"
)

var buildInfo = promauto.With(crmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Namespace: metrics.Namespace,
	Name:      "build_info",
	Help:      "Always 1. The labels give this release and the releases of upstream that it links.",
}, []string{"version", "provider_version", "core_version"})

func reportOurVersion() {
	info := version.Get()
	buildInfo.WithLabelValues(info.Lifecycle, info.Provider, info.Core).Set(1)
}

// reportUpstreamVersion gives upstream's metric and user agents the version that its own image would.
// Upstream sets it at link time, which "go install" cannot do.
func reportUpstreamVersion() {
	coreoperator.Version = strings.TrimPrefix(version.Get().Provider, "v")
	coreoperator.BuildInfo.Reset()
	coreoperator.BuildInfo.Set(1, map[string]string{
		"version": coreoperator.Version, "goversion": runtime.Version(), "goarch": runtime.GOARCH, "commit": env.GetRevision(),
	})
}
