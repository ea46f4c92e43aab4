package v1alpha1

// NodeGroupKind tells the two kinds of node group apart.
// +kubebuilder:validation:Enum:={AutoScalingGroup,ManagedNodeGroup}
type NodeGroupKind string

const (
	// NodeGroupKindAutoScaling is a self-managed Auto Scaling group.
	NodeGroupKindAutoScaling NodeGroupKind = "AutoScalingGroup"
	// NodeGroupKindManaged is an EKS managed node group.
	NodeGroupKindManaged NodeGroupKind = "ManagedNodeGroup"
)

// NodeGroupReference names one node group of the cluster.
type NodeGroupReference struct {
	// Kind is AutoScalingGroup or ManagedNodeGroup.
	// +required
	Kind NodeGroupKind `json:"kind"`
	// Name is the group's name in AWS.
	// +required
	Name string `json:"name"`
}

func (in NodeGroupReference) String() string {
	return string(in.Kind) + "/" + in.Name
}

// NodeGroupSelectorTerm selects node groups by name or by tags.
// +kubebuilder:validation:XValidation:message="set either name or tags, and not both",rule="has(self.name) != has(self.tags)"
type NodeGroupSelectorTerm struct {
	// Name is the exact name of a group.
	// +kubebuilder:validation:MinLength:=1
	// +kubebuilder:validation:MaxLength:=255
	// +optional
	Name string `json:"name,omitempty"`
	// Tags selects the groups that have all of these tags. The value "*" matches any value.
	// +kubebuilder:validation:XValidation:message="a tag's key cannot be empty",rule="!('' in self)"
	// +kubebuilder:validation:MinProperties:=1
	// +kubebuilder:validation:MaxProperties:=20
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// NodeGroupSelector selects node groups. Terms are ORed. Whatever they say, only groups of this cluster are selected.
type NodeGroupSelector struct {
	// AutoScalingGroupSelectorTerms select self-managed Auto Scaling groups that are tagged
	// kubernetes.io/cluster/<cluster name>. They never select the Auto Scaling group behind a managed node group.
	// +kubebuilder:validation:MaxItems:=30
	// +optional
	AutoScalingGroupSelectorTerms []NodeGroupSelectorTerm `json:"autoScalingGroupSelectorTerms,omitempty"`
	// ManagedNodeGroupSelectorTerms select the cluster's EKS managed node groups.
	// +kubebuilder:validation:MaxItems:=30
	// +optional
	ManagedNodeGroupSelectorTerms []NodeGroupSelectorTerm `json:"managedNodeGroupSelectorTerms,omitempty"`
}
