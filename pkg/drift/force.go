package drift

import (
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Report is what a pool is doing or waiting for.
type Report report.Wait[v1alpha1.DriftPoolReason]

func reportf(reason v1alpha1.DriftPoolReason, format string, args ...any) Report {
	return Report(*report.Waiting(reason, format, args...))
}

// Plan decides for a pool in which no forced replacement is in progress. It returns the node to force now, if there is one.
func (p *Policy) Plan(pool Pool, now time.Time) (*Node, Report) {
	blocked := pool.blockedNodes()
	switch drifted := pool.Count().Drifted; {
	case p.Invalid != nil:
		return nil, reportf(v1alpha1.DriftPoolInvalidSpec, "no replacement starts until the policy is corrected")
	case drifted == 0:
		return nil, Report{Reason: v1alpha1.DriftPoolUpToDate}
	case len(blocked) > 0 && p.force != nil:
		return p.force.choose(pool, blocked, now)
	case !p.Open(now):
		return nil, reportf(v1alpha1.DriftPoolMaintenanceClosed, "maintenance is %s", p.Maintenance(now))
	case pool.cannotLaunch() != "":
		return nil, reportf(v1alpha1.DriftPoolBlocked, "no replacement can launch while %s", pool.cannotLaunch())
	case len(blocked) > 0:
		return nil, reportf(v1alpha1.DriftPoolBlocked, "node %s is held: %s", blocked[0].Name, blocked[0].Holds)
	case pool.BudgetClosed:
		return nil, reportf(v1alpha1.DriftPoolBlocked, "the NodePool's budgets allow no disruption for Drifted")
	default:
		return nil, reportf(v1alpha1.DriftPoolReplacing, "nothing holds the drifted nodes, so Karpenter replaces them within the NodePool's budgets")
	}
}

func (r *forceRule) choose(pool Pool, blocked []Node, now time.Time) (*Node, Report) {
	// Deleting a node that a budget protects would only leave it half drained.
	forceable := lo.Filter(blocked, func(n Node, _ int) bool { return r.ignoreBudgets || n.Holds.Budget == "" })
	if len(forceable) == 0 {
		return nil, reportf(v1alpha1.DriftPoolBlocked, "node %s is held: %s, which force honours", blocked[0].Name, blocked[0].Holds.Budget)
	}
	// A blocked node that is already terminating goes first, whoever deleted it. It may be one that an earlier policy forced.
	// One that has only just drifted must not keep those waiting whose time has come.
	node := lo.FindOrElse(forceable, forceable[0], func(n Node) bool { return n.deleting() && !now.Before(n.DriftedAt.Add(r.after)) })
	if wait := lo.CoalesceOrEmpty(r.waitForTime(node, now), waitForRoom(pool, node)); wait != "" {
		return nil, reportf(v1alpha1.DriftPoolForcePending, "node %s is held: %s; force waits %s", node.Name, node.Holds, wait)
	}
	return &node, r.inGracePeriod(node.Name, now)
}

func (r *forceRule) waitForTime(node Node, now time.Time) string {
	nextFreeze := r.freezes.At(now).Until
	switch {
	case now.Before(node.DriftedAt.Add(r.after)):
		return fmt.Sprintf("until %s, as force.after asks", words.Time(node.DriftedAt.Add(r.after)))
	case !r.calendar.Open(now):
		return fmt.Sprintf("for its window, which is %s", r.calendar.At(now))
	case !nextFreeze.IsZero() && !now.Add(r.gracePeriod).Before(nextFreeze):
		return fmt.Sprintf("because its grace period would run into the freeze that starts at %s", words.Time(nextFreeze))
	case node.deleting() && now.Before(node.DeletedAt.Add(r.gracePeriod)):
		return fmt.Sprintf("until %s, because the node is already terminating", words.Time(node.DeletedAt.Add(r.gracePeriod)))
	default:
		return ""
	}
}

func waitForRoom(pool Pool, node Node) string {
	serving := lo.CountBy(pool.Nodes, func(n Node) bool { return n.Initialized && n.Ready && !n.deleting() })
	switch {
	case pool.cannotLaunch() != "":
		return "because no replacement can launch while " + pool.cannotLaunch()
	case node.deleting() && (node.Initialized || !pool.BudgetClosed):
		// It has used its share of the budget already. An uninitialized node has no share, and waits only while there are none.
		return ""
	case node.Queued:
		return "for the replacement that Karpenter has started for this node"
	case pool.Budget <= 0:
		return "for the NodePool's budgets to allow a disruption for Drifted"
	case serving < pool.Replicas:
		return fmt.Sprintf("for the static NodePool to have its %d nodes ready; it has %d", pool.Replicas, serving)
	default:
		return ""
	}
}

func (r *forceRule) inGracePeriod(node string, startedAt time.Time) Report {
	return reportf(v1alpha1.DriftPoolForcing, "node %s is terminating; the pods that hold it are evicted at %s", node, words.Time(startedAt.Add(r.gracePeriod)))
}

// Forces reports whether the spec asks for force, and whether it overrides PodDisruptionBudgets. An invalid one does not.
func (p *Policy) Forces() (forces, ignoresBudgets bool) {
	forces = p.Invalid == nil && p.force != nil
	return forces, forces && p.force.ignoreBudgets
}

// MayEvict reports whether the pods that hold a forced node may be evicted now, or else why not. It requires Forces.
// A window that closes does not stop a replacement that has started. A freeze does, and so does a pool that cannot launch.
func (p *Policy) MayEvict(pool Pool, forcing *v1alpha1.ForcedReplacement, now time.Time) (bool, Report) {
	if freezes := p.force.freezes.At(now); freezes.Frozen {
		return false, reportf(v1alpha1.DriftPoolForcing, "node %s is terminating; the pods that hold it stay until the freeze ends at %s", forcing.Node, words.Time(freezes.Until))
	}
	if cause := pool.cannotLaunch(); cause != "" {
		return false, reportf(v1alpha1.DriftPoolForcing, "node %s is terminating; the pods that hold it stay while %s", forcing.Node, cause)
	}
	if now.Before(forcing.StartedAt.Add(p.force.gracePeriod)) {
		return false, p.force.inGracePeriod(forcing.Node, forcing.StartedAt.Time)
	}
	return true, Report{}
}
