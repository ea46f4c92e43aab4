package release

import (
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Observation is what is known of one EC2NodeClass, in the cluster and in AWS.
type Observation struct {
	// Selection is what the class selects now.
	Selection v1alpha1.ImageSelection
	// Lookup is the latest attempt to resolve it, or nil if there has been none.
	Lookup *Lookup
	// Facts are by image ID. An image without an entry has not been asked about.
	Facts map[string]Facts
	// FailedElsewhere gives, by image ID, another class of the policy that rejected the image.
	FailedElsewhere map[string]string
	// NodePools are those that use the class, by name.
	NodePools []NodePool
	// Nodes are the launched NodeClaims of the class, by name.
	Nodes []Node
	// Since is when this controller began to lead. Until then, nobody may have been initializing nodes.
	Since time.Time
}

// Lookup is one attempt to resolve a selection.
type Lookup struct {
	// Time is when it began.
	Time time.Time
	// Images are the newest of each variant, in order of preference.
	Images []v1alpha1.Image
	// Err says why it failed.
	Err error
}

// Facts are what EC2 says about an image.
type Facts struct {
	Created    time.Time
	Deprecated bool
	// Gone says that the image can no longer be launched: it was deregistered, disabled or unshared.
	Gone bool
}

// NodePool is a pool that uses the class.
type NodePool struct {
	Name   string
	Labels map[string]string
	// PausedUntil is zero unless the pool is paused or asleep.
	PausedUntil time.Time
}

// Node is a launched NodeClaim and its Node. A claim that found no capacity has no image, and is not one.
type Node struct {
	// Name is the NodeClaim's.
	Name     string
	NodePool string
	ImageID  string
	Labels   map[string]string
	State    NodeState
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

func (n Node) joining() bool { return n.State == NodeUnregistered || n.State == NodeUninitialized }
