package enforcement

import (
	"fmt"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/utils/clock"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

const (
	maintenanceOpen   = "Open"
	maintenanceClosed = "Closed"
	maintenanceFrozen = "Frozen"

	maxConflictsShown = 5
)

// summarize works out the policy's own status from that of its pools.
func (p *pass) summarize(clk clock.Clock) {
	s := &p.object.Status
	s.ObservedGeneration = p.object.Generation
	s.Maintenance = maintenanceOf(p.maintenance)
	// The API server keeps whole seconds, so a finer time would differ from the stored one on every pass.
	s.NextWindow = lo.EmptyableToPtr(kube.Stamp(p.policy.WindowAfter(p.maintenance).Add(time.Second - 1).Truncate(time.Second)))
	s.DriftCounts = v1alpha1.DriftCounts{}
	for _, pool := range s.NodePools {
		s.Drifted += pool.Drifted
		s.Blocked += pool.Blocked
		s.Cordoned += pool.Cordoned
		s.Urgent += pool.Urgent
	}

	conditions := p.object.StatusConditions(status.WithClock(clk))
	if reason, message := p.fault(); reason != "" {
		conditions.SetFalse(status.ConditionReady, reason, message)
	} else if len(s.NodePools) == 0 {
		conditions.SetTrueWithReason(status.ConditionReady, "NoNodePools", "nodePoolSelector matches no NodePool; it selects on a NodePool's own metadata.labels, not its template's")
	} else {
		conditions.SetTrueWithReason(status.ConditionReady, status.ConditionReady, fmt.Sprintf("governing %d NodePool(s)", len(s.NodePools)))
	}
}

// fault returns the most pressing cause for the policy not to be Ready.
func (p *pass) fault() (reason, message string) {
	stopped, isStopped := lo.Find(p.object.Status.NodePools, func(pool v1alpha1.DriftPoolStatus) bool {
		return pool.Reason == v1alpha1.DriftPoolReplacementNotReady
	})
	switch sequence := lo.FromPtr(p.object.Status.Sequence); {
	case p.policy.Invalid != nil:
		return v1alpha1.ReasonInvalidSpec, fmt.Sprintf("%s; drift is held in the selected NodePools until this is corrected", p.policy.Invalid)
	case isStopped:
		return string(stopped.Reason), fmt.Sprintf("NodePool %s: %s", stopped.Name, stopped.Message)
	case sequence.Reason == v1alpha1.SequenceReplacementNotReady:
		return string(sequence.Reason), sequence.Message
	case p.failure != nil:
		return v1alpha1.ReasonRetrying, fmt.Sprintf("%.1024s", p.failure)
	case len(p.conflicts) > 0:
		return v1alpha1.ReasonConflict, strings.Join(lo.Slice(p.conflicts, 0, maxConflictsShown), "; ") + "; narrow one of the selectors"
	case len(p.awaited) > 0:
		return v1alpha1.ReasonConflict, strings.Join(lo.Slice(p.awaited, 0, maxConflictsShown), "; ") + "; this policy takes over then"
	default:
		return "", ""
	}
}

func maintenanceOf(state schedule.State) string {
	switch {
	case state.Open:
		return maintenanceOpen
	case state.Frozen:
		return maintenanceFrozen
	default:
		return maintenanceClosed
	}
}
