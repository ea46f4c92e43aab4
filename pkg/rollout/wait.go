package rollout

import (
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// wait is what a group is doing or waiting for. A check that returns none lets the next one run.
type wait = report.Wait[v1alpha1.NodeGroupReason]

// failed tells a missing permission from an error that may pass.
func failed(err error) *wait {
	if err == nil {
		return nil
	}
	return report.Waiting(lo.Ternary(nodegroup.IsDenied(err), v1alpha1.NodeGroupAccessDenied, v1alpha1.NodeGroupRetrying), "%s", err)
}

// firstOf runs checks until one has something to say.
func firstOf(checks ...func() *wait) *wait {
	for _, check := range checks {
		if w := check(); w != nil {
			return w
		}
	}
	return nil
}

func setReason(status *v1alpha1.NodeGroupStatus, why *wait) {
	status.Reason, status.Message, status.Until = why.Reason, why.Message, why.End()
}
