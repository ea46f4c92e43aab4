package v1alpha1

import (
	"github.com/awslabs/operatorpkg/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&TurndownSchedule{}, &TurndownScheduleList{})
}

// TurndownSchedule removes the nodes of NodePools and node groups at one time, and brings them back at another.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=turndownschedules,scope=Cluster,categories=karpenter
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextTransition.state`
// +kubebuilder:printcolumn:name="At",type=string,JSONPath=`.status.nextTransition.time`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Controller",type=string,priority=1,JSONPath=`.spec.controller`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Asleep")].message`
type TurndownSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec TurndownScheduleSpec `json:"spec"`
	// +optional
	Status TurndownScheduleStatus `json:"status,omitempty"`
}

// TurndownScheduleSpec says what sleeps, and when. Whichever of sleep and wake fired last decides.
//
// +kubebuilder:validation:XValidation:rule=`has(self.nodePoolSelector) || (has(self.autoScalingGroupSelectorTerms) && size(self.autoScalingGroupSelectorTerms) > 0) || (has(self.managedNodeGroupSelectorTerms) && size(self.managedNodeGroupSelectorTerms) > 0)`,message="select something: set nodePoolSelector ({} for all), autoScalingGroupSelectorTerms or managedNodeGroupSelectorTerms"
// +kubebuilder:validation:XValidation:rule=`self.sleep != self.wake`,message="sleep and wake must differ"
type TurndownScheduleSpec struct {
	// Sleep is when to go to sleep: five cron fields such as "0 20 * * MON-FRI".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +required
	Sleep string `json:"sleep"`
	// Wake is when to wake: five cron fields such as "0 5 * * MON-FRI".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +required
	Wake string `json:"wake"`
	// TimeZone is the IANA zone of sleep and wake, such as America/New_York. It is UTC if omitted.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// NodePoolSelector selects NodePools by label. An empty selector selects all, and an omitted one none.
	// +optional
	NodePoolSelector *metav1.LabelSelector `json:"nodePoolSelector,omitempty"`

	NodeGroupSelector `json:",inline"`

	// DrainTimeout is how long PodDisruptionBudgets and karpenter.sh/do-not-disrupt hold nodes, from when draining starts.
	// +kubebuilder:default="15m"
	// +optional
	DrainTimeout Duration `json:"drainTimeout,omitempty"`
	// Controller is KeepOneNode to keep the nodes that the controller and cluster DNS need, or Sleep to remove those
	// too and be woken by scheduled actions in AWS.
	// +kubebuilder:default=KeepOneNode
	// +optional
	Controller TurndownMode `json:"controller,omitempty"`
	// Override sets sleep and wake aside until a time.
	// +optional
	Override *TurndownOverride `json:"override,omitempty"`
	// DryRun lists what would go in status.dryRun, and changes nothing. It wakes a schedule that is asleep.
	// +kubebuilder:default=false
	// +optional
	DryRun bool `json:"dryRun,omitempty"`
}

// TurndownMode says what happens to the nodes that the controller itself needs.
//
// +kubebuilder:validation:Enum={KeepOneNode,Sleep}
type TurndownMode string

// The values of spec.controller.
const (
	TurndownModeKeepOneNode TurndownMode = "KeepOneNode"
	TurndownModeSleep       TurndownMode = "Sleep"
)

// TurndownOverride holds a schedule in one state for a while.
type TurndownOverride struct {
	// State is Awake or Asleep.
	// +kubebuilder:validation:Enum={Awake,Asleep}
	// +required
	State TurndownState `json:"state"`
	// Until is when sleep and wake decide again. An override that has ended does nothing.
	// +required
	Until Time `json:"until"`
}

// TurndownScheduleList is a list of TurndownSchedules.
//
// +kubebuilder:object:root=true
type TurndownScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TurndownSchedule `json:"items"`
}

// StatusConditions implements status.Object.
func (s *TurndownSchedule) StatusConditions(options ...status.ForOption) status.ConditionSet {
	return status.NewReadyConditions().For(s, options...)
}

// GetConditions implements status.Object.
func (s *TurndownSchedule) GetConditions() []status.Condition { return s.Status.Conditions }

// SetConditions implements status.Object.
func (s *TurndownSchedule) SetConditions(conditions []status.Condition) {
	s.Status.Conditions = conditions
}
