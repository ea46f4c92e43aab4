// Package health judges whether nodes have failed on what they were launched from, by comparing them with nodes that
// were launched from something older. It does no I/O, and does not know what is on trial.
package health

import "time"

// Node is a launched NodeClaim and its Node. A claim that found no capacity has no image, and is not one.
type Node struct {
	// Name is the NodeClaim's.
	Name     string
	NodePool string
	ImageID  string
	// SpecDigest identifies the class's spec that it was launched from. It is empty if specs are not compared.
	SpecDigest string
	Labels     map[string]string
	State      NodeState
	// Created and Launched are when the claim was made, and when it got its instance.
	Created, Launched time.Time
	// Since is when the node became Ready or NotReady.
	Since time.Time
	// TakesPods is set for an uninitialized node whose kubelet is Ready, so that pods may already run on it.
	TakesPods bool
	// LeavingUnmarked says that the claim is being deleted, still has its Node, and is not Drifted.
	// LeavingHealthy adds that it is initialized and Ready.
	LeavingUnmarked, LeavingHealthy bool
}

// UnknownSpec is the SpecDigest of a node that was launched from an earlier spec, which nothing recorded.
const UnknownSpec = "unknown"

// NodeState is how a node is doing.
type NodeState int

// The values of NodeState.
const (
	// NodeUnregistered has an instance, but no Node.
	NodeUnregistered NodeState = iota
	// NodeUninitialized has a Node that has not yet become usable.
	NodeUninitialized
	// NodeReady is initialized and Ready.
	NodeReady
	// NodeNotReady was initialized, and is not Ready.
	NodeNotReady
	// NodeDisrupted is being deleted, rebooted or reclaimed. It says nothing about its image.
	NodeDisrupted
)

// Joining reports whether the node has yet to become usable.
func (n Node) Joining() bool { return n.State == NodeUnregistered || n.State == NodeUninitialized }
