package detection

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/conditions"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	soak           = 30 * time.Minute
	probation      = 10 * time.Minute
	maxFailedNodes = 2
)

// driver is the least rollout that can use the judges: a canary stage, then the other nodes one at a time.
type driver struct {
	canaries int
	rules    workloads.Rules
	lifted   bool
	attempt
}

type attempt struct {
	memory     *v1alpha1.WorkloadMemory
	passed     bool
	soaked     time.Duration
	soakEnded  time.Time
	failed     int
	evidence   []v1alpha1.WorkloadFailure
	rolledBack time.Time
}

func (d *driver) Reconcile(w *World) Result {
	seen := observe(w)
	if !d.rolledBack.IsZero() {
		return d.rollBack(w, seen)
	}
	if d.memory == nil {
		d.memory = new(workloads.Baseline(d.rules, seen, w.Now))
	}
	verdict := workloads.Judge(*d.memory, d.rules, seen, w.Now)
	d.memory = &verdict.Memory
	d.replaceFailed(w, verdict)
	if !d.rolledBack.IsZero() || len(verdict.Suspects) > 0 || slices.ContainsFunc(w.Nodes, unsettled) {
		return Undecided
	}
	return d.advance(w, verdict)
}

func (d *driver) replaceFailed(w *World, verdict workloads.Verdict) {
	limit := min(maxFailedNodes, d.canaries)
	if d.passed {
		limit = maxFailedNodes
	}
	for _, node := range slices.Clone(w.Nodes) {
		i := slices.IndexFunc(verdict.Failed, func(f v1alpha1.WorkloadFailure) bool { return f.Node == node.Name })
		if i < 0 && !failsAlone(w, node) {
			continue
		}
		if i >= 0 {
			d.evidence = append(d.evidence, verdict.Failed[i])
		}
		if d.failed++; d.failed >= limit {
			d.rolledBack = w.Now
		}
		w.Replace(node, d.rolledBack.IsZero())
	}
}

func (d *driver) advance(w *World, verdict workloads.Verdict) Result {
	stable := slices.DeleteFunc(slices.Clone(w.Nodes), func(node *Node) bool { return node.Candidate })
	if len(stable) > 0 && (d.passed || len(w.Nodes)-len(stable) < d.canaries) {
		// Each variant is covered first.
		w.Replace(stable[max(0, slices.IndexFunc(stable, func(node *Node) bool { return node.GPU == (len(stable) == len(w.Nodes)) }))], true)
		return Undecided
	}
	if d.soaked += tick; d.soaked <= map[bool]time.Duration{false: soak, true: probation}[d.passed] {
		d.soakEnded = w.Now
		return Undecided
	}
	if len(verdict.StartingBefore(d.soakEnded)) > 0 {
		return Undecided
	}
	if d.passed {
		return Promoted
	}
	d.passed, d.soaked = true, 0
	return Undecided
}

func (d *driver) rollBack(w *World, seen workloads.Observation) Result {
	for _, node := range slices.Clone(w.Nodes) {
		if node.Candidate && !node.Spec.Unschedulable {
			w.Replace(node, false)
		}
	}
	switch outcome, _ := workloads.Recheck(d.evidence, d.rules, seen, d.rolledBack, w.Now); {
	case outcome == workloads.TooEarly:
		return Undecided
	case outcome == workloads.StillFailing && !d.lifted:
		d.lifted, d.attempt = true, attempt{}
		return Undecided
	case d.passed:
		return RejectedLater
	default:
		return RejectedInFirstStage
	}
}

func observe(w *World) workloads.Observation {
	seen := workloads.Observation{Pods: w.Pods, Nodes: map[string]workloads.Node{}}
	for _, node := range w.Nodes {
		n := workloads.Node{Side: workloads.Stable, Terminating: node.Spec.Unschedulable}
		if n.Ready, n.Since = node.Ready(); node.Candidate {
			n.Side = workloads.Trial
		}
		seen.Nodes[node.Name] = n
	}
	return seen
}

func unsettled(node *Node) bool {
	ready, _ := node.Ready()
	return !ready || node.Spec.Unschedulable
}

func problems(node *Node) []conditions.Problem {
	if !node.booted || node.Spec.Unschedulable {
		return nil
	}
	return conditions.Problems(&node.Node, notReady)
}

var notReady = []v1alpha1.NodeConditionRule{{Type: corev1.NodeReady, Status: "False"}, {Type: corev1.NodeReady, Status: "Unknown"}}

// failsAlone stands in for the planner's rule for conditions: bad for 30s, and on no stable node.
func failsAlone(w *World, node *Node) bool {
	return node.Candidate && slices.ContainsFunc(problems(node), func(problem conditions.Problem) bool {
		return w.Now.Sub(problem.Since) >= 30*time.Second && !slices.ContainsFunc(w.Nodes, func(peer *Node) bool {
			return !peer.Candidate && slices.ContainsFunc(problems(peer), func(other conditions.Problem) bool { return other.Type == problem.Type })
		})
	})
}
