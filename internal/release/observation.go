package release

import (
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Observation is what is known of one EC2NodeClass, in the cluster and in AWS.
type Observation struct {
	// Selection is what the class selects now.
	Selection v1alpha1.ImageSelection
	// SpecDigest identifies the rest of its spec.
	SpecDigest string
	// History is nil if no revisions are kept, as before their CRD is installed.
	History *History
	// UrgentUntil is the text of the policy's urgent-until annotation.
	UrgentUntil string
	// Lookup is the latest attempt to resolve it, or nil if there has been none.
	Lookup *ami.Lookup
	// Facts are by image ID. An image without an entry has not been asked about.
	Facts map[string]ami.Facts
	// FailedElsewhere gives, by image ID, another class of the policy that rejected the image.
	FailedElsewhere map[string]string
	// NodePools are those that use the class, by name.
	NodePools []staging.NodePool
	// Nodes are the launched NodeClaims of the class, by name.
	Nodes []health.Node
	// Since is when this controller began to lead. Until then, nobody may have been initializing nodes.
	Since time.Time
}

// History is a class's NodeClassRevisions.
type History struct {
	Revisions []*v1alpha1.NodeClassRevision
	// Err says why they cannot be read, or could not be written last time.
	Err error
}
