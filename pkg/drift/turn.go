package drift

import (
	"encoding/json"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// SequenceLabel returns the label by which nodes take turns, or nothing if they do not.
func (p *Policy) SequenceLabel() string {
	if p.Invalid != nil || p.sequence == nil {
		return ""
	}
	return p.sequence.label
}

// Deal marks the nodes whose turn it is. It needs all of the policy's pools, because none is in turn while a node of
// another value is on its way out. That holds whatever the status says, so a lost or stale one cannot mix two values.
func (p *Policy) Deal(status v1alpha1.SequenceStatus, pools []*Pool, now time.Time) {
	turn := status.Turn
	open := turn != nil && turn.Label == p.SequenceLabel() && turn.EndedAt == nil && now.Before(p.deadline(turn))
	if open {
		_, waiting := p.straggler(turn, pools, now)
		open = !waiting
	}
	for _, pool := range pools {
		pool.Sequence = status
		for i, node := range pool.Nodes {
			pool.Nodes[i].InTurn = open && p.covers(turn, node)
		}
	}
}

func (p *Policy) inTurn(node Node) bool { return p.sequence == nil || node.InTurn }

// covers leaves a node that drifts late to its value's next turn, or a value whose nodes keep drifting would never let go.
func (p *Policy) covers(turn *v1alpha1.SequenceTurn, node Node) bool {
	return node.drifted() && node.SequenceValue == turn.Value && node.DriftedAt.Before(turn.StartedAt.Add(p.sequence.timeout))
}

// deadline is when a turn ends unless another of its nodes goes.
func (p *Policy) deadline(turn *v1alpha1.SequenceTurn) time.Time {
	return lo.Latest(turn.StartedAt.Time, lo.FromPtr(turn.ProgressedAt).Time).Add(p.patience())
}

func (p *Policy) patience() time.Duration {
	return p.sequence.timeout + lo.FromPtr(p.force).gracePeriod
}

// inFlight gives up on a node that does not finish terminating. Karpenter itself gives up on a replacement that does not come.
func (p *Policy) inFlight(node Node, now time.Time) bool {
	if node.deleting() {
		return node.drifted() && now.Before(node.DeletedAt.Add(p.patience()))
	}
	return node.drifted() && node.Queued
}

// straggler returns a node of another value that is in flight.
func (p *Policy) straggler(turn *v1alpha1.SequenceTurn, pools []*Pool, now time.Time) (Node, bool) {
	return lo.First(nodesWhere(pools, func(_ *Pool, n Node) bool { return n.SequenceValue != turn.Value && p.inFlight(n, now) }))
}

func nodesWhere(pools []*Pool, matches func(*Pool, Node) bool) []Node {
	return longestDriftedFirst(lo.FlatMap(pools, func(pool *Pool, _ int) []Node {
		return lo.Filter(pool.Nodes, func(n Node, _ int) bool { return matches(pool, n) })
	}))
}

// TurnOn returns a NodePool's copy of the turn, or nil if it has none that can be read.
func TurnOn(nodePool metav1.Object) *v1alpha1.SequenceTurn {
	turn := &v1alpha1.SequenceTurn{}
	if err := json.Unmarshal([]byte(nodePool.GetAnnotations()[apis.SequenceAnnotationKey]), turn); err != nil || turn.StartedAt.IsZero() {
		return nil
	}
	return turn
}
