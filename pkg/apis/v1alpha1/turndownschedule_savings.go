package v1alpha1

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TurndownSavings is what the nodes that went would have cost, at the prices that Karpenter uses.
type TurndownSavings struct {
	// LastNight is the present sleep so far, or else the last one.
	// +optional
	LastNight *SavedAmount `json:"lastNight,omitempty"`
	// Total is every sleep so far.
	// +optional
	Total *SavedAmount `json:"total,omitempty"`
	// MonthlyEstimate is set in a dry run: what the nodes that would go now would save in 30 days from today.
	// +optional
	MonthlyEstimate *SavedAmount `json:"monthlyEstimate,omitempty"`
	// Tonight is what is being counted, while the schedule sleeps.
	// +optional
	Tonight *SavingsMeter `json:"tonight,omitempty"`
}

// SavedAmount is a saving in time and in money.
type SavedAmount struct {
	// NodeHours is the sum of the hours for which each node was gone.
	NodeHours Decimal `json:"nodeHours"`
	// Dollars is the estimated price of those hours.
	Dollars Decimal `json:"dollars"`
}

// SavingsMeter is the rate at which a sleeping schedule saves.
type SavingsMeter struct {
	// CountedUntil is the time up to which lastNight and total have been brought. That is done at least hourly.
	CountedUntil metav1.Time `json:"countedUntil"`
	// Gone is the nodes that have been gone since then.
	Gone NodeCost `json:"gone"`
	// Daytime is what each NodePool and node group had as it began to sleep.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Daytime []TargetCost `json:"daytime,omitempty"`
}

// NodeCost is a number of nodes, and their price together.
type NodeCost struct {
	// +kubebuilder:validation:Minimum=0
	Nodes          int32   `json:"nodes"`
	DollarsPerHour Decimal `json:"dollarsPerHour"`
}

// TargetCost is the nodes of one NodePool or node group.
type TargetCost struct {
	// Target is its kind and name, such as NodePool/default.
	// +kubebuilder:validation:MaxLength=300
	Target string `json:"target"`

	NodeCost `json:",inline"`
}

// Decimal is a number such as 12.5. It is a string because Kubernetes APIs avoid floats.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^[0-9]+([.][0-9]+)?$`
type Decimal string

// Float returns the number, or zero if it is unset.
func (d Decimal) Float() float64 {
	number, _ := strconv.ParseFloat(string(d), 64) // The API server has checked it.
	return number
}
