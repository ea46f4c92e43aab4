package v1alpha1

// NodeGroupReason says what a group is doing or waiting for.
type NodeGroupReason string

// The reasons of a group that is done or under way.
const (
	NodeGroupUpToDate      NodeGroupReason = "UpToDate"
	NodeGroupUpdatingImage NodeGroupReason = "UpdatingImage"
	NodeGroupReverting     NodeGroupReason = "Reverting"
	NodeGroupReplacing     NodeGroupReason = "Replacing"
	NodeGroupAwaitingNode  NodeGroupReason = "AwaitingNode"
	NodeGroupAwaitingPods  NodeGroupReason = "AwaitingPods"
	NodeGroupDraining      NodeGroupReason = "Draining"
	NodeGroupCancelling    NodeGroupReason = "Cancelling"
	NodeGroupReleasing     NodeGroupReason = "Releasing"
)

// The reasons of a group that waits, as the binding or the cluster has told it to.
const (
	NodeGroupDryRun              NodeGroupReason = "DryRun"
	NodeGroupPaused              NodeGroupReason = "Paused"
	NodeGroupAsleep              NodeGroupReason = "Asleep"
	NodeGroupReplacementDisabled NodeGroupReason = "ReplacementDisabled"
	NodeGroupAwaitingRelease     NodeGroupReason = "AwaitingRelease"
	NodeGroupAwaitingRequest     NodeGroupReason = "AwaitingRequest"
	NodeGroupAwaitingWindow      NodeGroupReason = "AwaitingWindow"
	NodeGroupAwaitingBudget      NodeGroupReason = "AwaitingBudget"
	NodeGroupAwaitingTurn        NodeGroupReason = "AwaitingTurn"
	NodeGroupAwaitingVerdict     NodeGroupReason = "AwaitingVerdict"
	NodeGroupDrainBlocked        NodeGroupReason = "DrainBlocked"
	NodeGroupBusy                NodeGroupReason = "GroupBusy"
)

// The reasons of a group that needs attention. Each makes the binding not Ready.
const (
	NodeGroupInvalidSpec               NodeGroupReason = ReasonInvalidSpec
	NodeGroupConflict                  NodeGroupReason = ReasonConflict
	NodeGroupRetrying                  NodeGroupReason = ReasonRetrying
	NodeGroupAccessDenied              NodeGroupReason = "AccessDenied"
	NodeGroupNotFound                  NodeGroupReason = "GroupNotFound"
	NodeGroupNodeClassNotReady         NodeGroupReason = "NodeClassNotReady"
	NodeGroupNodePoolNotFound          NodeGroupReason = "NodePoolNotFound"
	NodeGroupLaunchConfiguration       NodeGroupReason = "LaunchConfiguration"
	NodeGroupImageFromSSM              NodeGroupReason = "ImageFromSSM"
	NodeGroupSharedLaunchTemplate      NodeGroupReason = "SharedLaunchTemplate"
	NodeGroupLaunchTemplateOverride    NodeGroupReason = "LaunchTemplateOverride"
	NodeGroupWarmPool                  NodeGroupReason = "WarmPool"
	NodeGroupOperatedByService         NodeGroupReason = "OperatedByService"
	NodeGroupArchitectureMismatch      NodeGroupReason = "ArchitectureMismatch"
	NodeGroupVariantMismatch           NodeGroupReason = "VariantMismatch"
	NodeGroupOSFamilyMismatch          NodeGroupReason = "OSFamilyMismatch"
	NodeGroupRootDeviceMismatch        NodeGroupReason = "RootDeviceMismatch"
	NodeGroupKubernetesVersionMismatch NodeGroupReason = "KubernetesVersionMismatch"
	NodeGroupImageUnavailable          NodeGroupReason = "ImageUnavailable"
	NodeGroupNotAnEKSRelease           NodeGroupReason = "NotAnEKSRelease"
	NodeGroupDowngradeUnsupported      NodeGroupReason = "DowngradeUnsupported"
	NodeGroupUnsafeUpdateStrategy      NodeGroupReason = "UnsafeUpdateStrategy"
	NodeGroupUnhealthy                 NodeGroupReason = "GroupUnhealthy"
	NodeGroupProcessesSuspended        NodeGroupReason = "ProcessesSuspended"
	NodeGroupInstancesProtected        NodeGroupReason = "InstancesProtected"
	NodeGroupImageRejected             NodeGroupReason = "ImageRejected"
	NodeGroupImageContested            NodeGroupReason = "ImageContested"
	NodeGroupRollFailed                NodeGroupReason = "RollFailed"
	NodeGroupRollRefused               NodeGroupReason = "RollRefused"
	NodeGroupDrainTimedOut             NodeGroupReason = "DrainTimedOut"
)

// InProgress reports whether the group is changing.
func (r NodeGroupReason) InProgress() bool {
	switch r {
	case NodeGroupUpdatingImage, NodeGroupReverting, NodeGroupReplacing, NodeGroupAwaitingNode, NodeGroupAwaitingPods, NodeGroupDraining,
		NodeGroupCancelling, NodeGroupReleasing:
		return true
	default:
		return false
	}
}

// NeedsAttention reports whether the group is neither done, nor changing, nor waiting as it was told to.
func (r NodeGroupReason) NeedsAttention() bool {
	switch r {
	case "", NodeGroupUpToDate, NodeGroupDryRun, NodeGroupPaused, NodeGroupAsleep, NodeGroupReplacementDisabled, NodeGroupAwaitingRelease,
		NodeGroupAwaitingRequest, NodeGroupAwaitingWindow, NodeGroupAwaitingBudget, NodeGroupAwaitingTurn, NodeGroupAwaitingVerdict,
		NodeGroupDrainBlocked, NodeGroupBusy:
		return false
	default:
		return !r.InProgress()
	}
}
