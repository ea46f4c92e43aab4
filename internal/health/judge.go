package health

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/conditions"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	// Upstream deletes a claim that has not registered after 15 minutes, and the evidence with it.
	registrationLimit = 14 * time.Minute
	// It deletes one that has not launched after 5.
	launchLimit = 4 * time.Minute
	// notReadyGrace outlasts a kubelet's restart, and the spread with which nodes miss their heartbeats in one outage.
	notReadyGrace = 30 * time.Second
	// Nodes that go NotReady this close together are taken to share a cause.
	outageSpread      = 2 * time.Minute
	differentAge      = 5 * outageSpread
	maxSharedFailures = 50
)

// Judge says which nodes have failed.
type Judge struct {
	*report.Timer
	JoinTimeout time.Duration
	// Since is when this controller began to lead. Until then, nobody may have been initializing nodes.
	Since time.Time
}

// Failing reports whether a node has had its time to become Ready, and is not.
func (j Judge) Failing(node Node) bool {
	return node.State != NodeReady && j.Reached(j.deadline(node))
}

func (j Judge) deadline(node Node) time.Time {
	switch node.State {
	case NodeNotReady:
		return node.Since.Add(min(notReadyGrace, j.JoinTimeout))
	case NodeUnlaunched:
		return node.Created.Add(min(launchLimit, j.JoinTimeout))
	case NodeUnregistered:
		return lo.Earliest(node.Launched.Add(j.JoinTimeout), node.Created.Add(registrationLimit))
	default:
		return lo.Latest(node.Launched, j.Since).Add(j.JoinTimeout)
	}
}

// Proves reports whether a node has stayed Ready for long enough to speak for what it runs.
func (j Judge) Proves(node Node) bool {
	return node.State == NodeReady && j.Reached(node.Since.Add(j.JoinTimeout))
}

// Comparison is the nodes that are on trial, and those that they are compared with.
type Comparison struct {
	OnTrial, Peers []Node
	// Widespread says that most of the fleet may be on trial, and then its everyday failures are too.
	// They count only on an image that has no more healthy nodes than failing ones.
	Widespread bool
}

// RecordFailures adds the nodes that have failed to a trial, and returns those that newly count.
func (j Judge) RecordFailures(trial *v1alpha1.Trial, nodes Comparison) (accused []v1alpha1.NodeFailure) {
	failing := lo.Filter(nodes.OnTrial, func(node Node, _ int) bool { return j.Failing(node) })
	// An excuse lasts as long as the failure, because the nodes that shared it may recover first.
	trial.Failures = lo.Reject(trial.Failures, func(failure v1alpha1.NodeFailure, _ int) bool {
		return failure.Shared && !slices.ContainsFunc(failing, func(node Node) bool { return node.Name == failure.NodeClaim })
	})
	for _, node := range failing {
		shared, decided := j.shared(node, nodes.Peers)
		shared = shared || nodes.cutOffTogether(node)
		if i := indexOf(*trial, node); i >= 0 && !trial.Failures[i].Observed {
			trial.Failures[i].Shared = trial.Failures[i].Shared || (shared && trial.Failures[i].Workload == nil)
			continue
		}
		if !decided || (nodes.Widespread && !j.outnumbersHealthy(node, nodes.OnTrial)) || (shared && len(trial.Failures) >= maxSharedFailures) {
			continue
		}
		failure := j.failureOf(node, shared)
		if Add(trial, failure) && !shared {
			accused = append(accused, failure)
		}
	}
	return accused
}

// cutOffTogether recognizes an outage when no peer is left to show it: no node is Ready, and one of a very different
// age went at the same time. A bad image makes nodes fail at much the same age.
func (c Comparison) cutOffTogether(node Node) bool {
	ready := func(other Node) bool { return other.State == NodeReady }
	if !c.Widespread || node.State != NodeNotReady || slices.ContainsFunc(c.Peers, ready) || slices.ContainsFunc(c.OnTrial, ready) {
		return false
	}
	return SharesOutage(node, lo.Filter(c.OnTrial, func(other Node, _ int) bool { return other.Launched.Sub(node.Launched).Abs() > differentAge }))
}

func (j Judge) outnumbersHealthy(node Node, onTrial []Node) bool {
	same := lo.Filter(onTrial, func(other Node, _ int) bool { return other.ImageID == node.ImageID })
	return lo.CountBy(same, j.Failing) >= lo.CountBy(same, func(other Node) bool { return other.State == NodeReady })
}

// shared reports whether a peer has failed as a node has. It is undecided while the only peers launched at about the same time are still joining.
func (j Judge) shared(node Node, peers []Node) (shared, decided bool) {
	if !node.Joining() {
		return SharesOutage(node, peers), true
	}
	contemporaries := lo.Filter(peers, func(peer Node, _ int) bool {
		return peer.Joining() && (peer.State == NodeUnlaunched) == (node.State == NodeUnlaunched) && peer.Launched.Sub(node.Launched).Abs() <= j.JoinTimeout
	})
	if slices.ContainsFunc(contemporaries, j.Failing) {
		return true, true
	}
	joinedSince := slices.ContainsFunc(peers, func(peer Node) bool { return !peer.Joining() && !peer.Launched.Before(node.Launched) })
	return false, joinedSince || len(contemporaries) == 0
}

// SharesOutage reports whether a peer went NotReady, or got the same bad condition, at about the same time as a node.
func SharesOutage(node Node, peers []Node) bool {
	near := func(t time.Time) bool { return t.Sub(node.Since).Abs() <= outageSpread }
	return slices.ContainsFunc(peers, func(peer Node) bool {
		if len(node.Problems) == 0 {
			return peer.State == NodeNotReady && len(peer.Problems) == 0 && near(peer.Since)
		}
		return slices.ContainsFunc(peer.Problems, func(problem conditions.Problem) bool {
			return problem.Type == node.Problems[0].Type && near(problem.Since)
		})
	})
}
