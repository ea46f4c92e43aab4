// Package nodegroup describes Auto Scaling groups and EKS managed node groups in one vocabulary, and selects among
// them. It does no I/O: pkg/providers/nodegroup fills these values in.
package nodegroup

import (
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Group is an Auto Scaling group or a managed node group, as AWS described it.
type Group struct {
	v1alpha1.NodeGroupReference
	// AutoScalingGroup is the group that holds the instances: Name itself, or the one that EKS made. It is empty for a
	// managed node group that has none yet.
	AutoScalingGroup string
	// Tags are those of the group itself. A managed node group does not share its tags with its Auto Scaling group.
	Tags map[string]string
	// Size is that of the Auto Scaling group, which is what launches. EKS's own view of it is Managed.Size.
	Size      Size
	Instances []Instance
	// Zones is the number of availability zones that the group may launch in.
	Zones              int32
	SuspendedProcesses []string
	// Deleting is set while AWS deletes the group.
	Deleting bool
	// Operator is the AWS service that alone may change this Auto Scaling group, if there is one.
	Operator string
	// OwnedBy is the managed node group that this Auto Scaling group belongs to, if there is one.
	OwnedBy  string
	WarmPool bool
	// WarmPoolConfig is nil if the group has no warm pool, or AWS is deleting it.
	WarmPoolConfig *v1alpha1.SavedWarmPool
	Launch         Launch
	// Managed is set for a managed node group.
	Managed *Managed
}

// Size is a group's bounds and desired capacity.
type Size struct {
	Min, Max, Desired int32
}

// Launch is what a group launches from.
type Launch struct {
	// Template is zero for a launch configuration, and for a managed node group without a template of the user's.
	Template TemplateReference
	// Configuration is the name of the launch configuration, if the group still uses one.
	Configuration string
	// InstanceTypes are those that the group names. If there are none, the template names one or AttributeBased is set.
	InstanceTypes  []string
	AttributeBased bool
	// OverrideTemplates and OverrideImages are those that a mixed instances policy gives to single instance types.
	OverrideTemplates []TemplateReference
	OverrideImages    []string
}

// The launch template versions that AWS resolves at each launch.
const (
	VersionLatest  = "$Latest"
	VersionDefault = "$Default"
)

// TemplateReference points at a launch template version.
type TemplateReference struct {
	ID, Name string
	// Version is a number, VersionLatest or VersionDefault.
	Version string
}

// SameTemplate reports whether both point at one launch template, at whichever versions.
func (r TemplateReference) SameTemplate(other TemplateReference) bool {
	if r.ID != "" && other.ID != "" {
		return r.ID == other.ID
	}
	return r.Name != "" && r.Name == other.Name
}

// Managed is what EKS adds to a group.
type Managed struct {
	// Status is EKS's, such as ACTIVE, UPDATING or DEGRADED.
	Status string
	// Issues are the health issues that EKS reports, in words, and IssueCodes their codes.
	Issues     []string
	IssueCodes []string
	Size       Size
	// AMIType is CUSTOM, or one of EKS's types such as AL2023_x86_64_STANDARD.
	AMIType           string
	KubernetesVersion string
	ReleaseVersion    string
	// MaxUnavailable is how many nodes an update drains at once.
	MaxUnavailable int32
	// TerminatesFirst is set when the update strategy removes nodes before it launches their replacements.
	TerminatesFirst bool
}

// Custom reports whether the image comes from the user's launch template, and not from EKS.
func (m *Managed) Custom() bool { return m.AMIType == "CUSTOM" }

// Active reports whether EKS considers the group healthy and at rest.
func (m *Managed) Active() bool { return m.Status == "ACTIVE" }

// Updatable reports whether EKS would start an update now. It does for a group that is degraded by these issues alone,
// and a failed launch keeps a group degraded until the next one succeeds.
func (m *Managed) Updatable() bool {
	passable := []string{"AsgInstanceLaunchFailures", "InstanceLimitExceeded", "InsufficientFreeAddresses", "ClusterUnreachable", "Ec2LaunchTemplateVersionMismatch"}
	return m.Active() || (m.Status == "DEGRADED" && len(m.IssueCodes) > 0 && lo.Every(passable, m.IssueCodes))
}

// Updating reports whether EKS is changing the group. It accepts no other change meanwhile.
func (m *Managed) Updating() bool { return m.Status == "UPDATING" }

// Suspended returns those of the given Auto Scaling processes that are suspended.
func (g Group) Suspended(processes ...string) []string {
	return slices.DeleteFunc(slices.Clone(processes), func(p string) bool { return !slices.Contains(g.SuspendedProcesses, p) })
}

// Instance is a member of a group.
type Instance struct {
	ID    string
	Type  string
	Zone  string
	State InstanceState
	// Protected instances survive a scale-in and an instance refresh.
	Protected bool
	// Weight is how much of the desired capacity the instance provides.
	Weight   int32
	Template TemplateReference
}

// InstanceState is an Auto Scaling lifecycle state.
type InstanceState string

// The states that decisions depend on. There are more.
const (
	StateInService       InstanceState = "InService"
	StatePendingWait     InstanceState = "Pending:Wait"
	StatePendingProceed  InstanceState = "Pending:Proceed"
	StateTerminating     InstanceState = "Terminating"
	StateTerminatingWait InstanceState = "Terminating:Wait"
)

// Launching reports whether the instance is on its way into service.
func (s InstanceState) Launching() bool { return strings.HasPrefix(string(s), "Pending") }

// Leaving reports whether the instance is on its way out of the group, which cannot be recalled.
func (s InstanceState) Leaving() bool {
	return strings.HasPrefix(string(s), "Terminat") || strings.HasPrefix(string(s), "Detach")
}

// InstanceID returns the EC2 instance in a Node's provider ID, or nothing if it does not name one.
func InstanceID(providerID string) string {
	id := providerID[strings.LastIndex(providerID, "/")+1:]
	if !strings.HasPrefix(providerID, "aws://") || !strings.HasPrefix(id, "i-") {
		return ""
	}
	return id
}

// Roll is an instance refresh, or an update of a managed node group.
type Roll struct {
	ID        string
	State     RollState
	StartedAt time.Time
	// Reason is AWS's explanation of a wait or a failure.
	Reason string
	// NodesFailedToJoin is set when EKS gives that as the cause of a failure.
	NodesFailedToJoin bool
	// Refresh is set for an instance refresh whose preferences are exactly those that this controller sends.
	Refresh *Refresh
}

// Refresh is what varies among the instance refreshes that this controller starts.
type Refresh struct {
	MaxHealthyPercentage int32
	SkipMatching         bool
}

// RollState is how far a roll has come.
type RollState string

// The states of a roll. AWS's finer ones map on to these.
const (
	RollRunning RollState = "Running"
	// RollStopping is a refresh that is being cancelled or rolled back.
	RollStopping  RollState = "Stopping"
	RollSucceeded RollState = "Succeeded"
	RollCancelled RollState = "Cancelled"
	RollFailed    RollState = "Failed"
)

// Active reports whether the roll can still launch or terminate instances.
func (r Roll) Active() bool { return r.State == RollRunning || r.State == RollStopping }
