// Package apis holds the names that users' manifests depend on, and the syntax of the values they write.
package apis

const (
	// Group is the API group of our kinds and the prefix of our annotations.
	Group = "lifecycle.karpenter.k8s.aws"

	// GovernedByAnnotationKey marks a NodePool or EC2NodeClass that a policy governs, so that it holds
	// while the policy cannot be read.
	GovernedByAnnotationKey = Group + "/governed-by"
	// PolicyMissingSinceAnnotationKey says since when the policy that governed-by names has been gone.
	PolicyMissingSinceAnnotationKey = Group + "/policy-missing-since"
	// CordonedByAnnotationKey names the object for which we cordoned a Node.
	CordonedByAnnotationKey = Group + "/cordoned-by"
)
