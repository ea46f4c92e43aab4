package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HealthCheck is a measurement that must pass before a stage does.
//
// +kubebuilder:validation:XValidation:rule=`[has(self.prometheus), has(self.http), has(self.cloudWatch)].exists_one(given, given)`,message="give exactly one of prometheus, http and cloudWatch"
// +kubebuilder:validation:XValidation:rule=`!has(self.interval) || (self.interval.matches('^([0-9]{1,4}[smh]){1,3}$') && duration(self.interval) >= duration('1s') && duration(self.interval) <= duration('1h'))`,message="write an interval from 1s to 1h, like 30s, 1m or 1m30s"
type HealthCheck struct {
	// Name identifies the check in the status and in messages.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`
	// Prometheus passes while every series of a query is within bounds.
	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`
	// HTTP passes while a URL answers 2xx.
	// +optional
	HTTP *HTTPCheck `json:"http,omitempty"`
	// CloudWatch passes while every alarm is OK.
	// +optional
	CloudWatch *CloudWatchCheck `json:"cloudWatch,omitempty"`
	// Interval is the time between measurements, from 1s to 1h.
	// +kubebuilder:default="1m"
	// +optional
	Interval Duration `json:"interval,omitempty"`
	// MaxFailures is how many failures in a row reject the revision.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxFailures int32 `json:"maxFailures,omitempty"`
}

// CheckEndpoint is a server that a check asks.
type CheckEndpoint struct {
	// URL starts with http:// or https://. Link-local addresses are refused, and redirects are not followed.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/@\s]+(/\S*)?$`
	URL string `json:"url"`
	// SecretRef names a Secret with a bearer token in the key token, or a CA in ca.crt, or both. It must be in the
	// controller's namespace, with the label lifecycle.karpenter.k8s.aws/userdata=true.
	// +optional
	SecretRef *CheckSecretReference `json:"secretRef,omitempty"`
}

// CheckSecretReference names a Secret in the controller's namespace.
type CheckSecretReference struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// HTTPCheck is a GET request.
type HTTPCheck struct {
	CheckEndpoint `json:",inline"`
}

// PrometheusCheck is an instant query, with min or max or both.
type PrometheusCheck struct {
	CheckEndpoint `json:",inline"`
	// Query is PromQL. $nodes and $stableNodes become regular expressions for the names of the nodes on the candidate
	// and on the stable revision, as in up{node=~"$nodes"}.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
	// Min is the lowest value that passes.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Min Threshold `json:"min,omitempty"`
	// Max is the highest value that passes.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Max Threshold `json:"max,omitempty"`
	// SigV4 signs requests with the controller's AWS credentials, for Amazon Managed Service for Prometheus.
	// +optional
	SigV4 *SigV4 `json:"sigv4,omitempty"`
}

// SigV4 says how to sign a request.
type SigV4 struct {
	// Region is that of the workspace.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z]+(-[a-z0-9]+)+$`
	Region string `json:"region"`
}

// CloudWatchCheck is a set of alarms in the controller's account and region.
type CloudWatchCheck struct {
	// AlarmNames are the names of metric or composite alarms.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	AlarmNames []string `json:"alarmNames"`
}

// Threshold is a number, with or without quotes: 0.01, "0.01" or 1. No schema type admits all three.
type Threshold string

// UnmarshalJSON keeps any value as text, since one that failed to decode would make a whole list unreadable.
func (t *Threshold) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = Threshold(data)
	}
	return nil
}

// CheckState is the outcome of a measurement.
//
// +kubebuilder:validation:Enum=Passed;Failed;Unknown
type CheckState string

// The states of a check.
const (
	CheckPassed  CheckState = "Passed"
	CheckFailed  CheckState = "Failed"
	CheckUnknown CheckState = "Unknown"
)

// CheckStatus is how a check has fared in the present stage. It does not change while the check keeps passing.
type CheckStatus struct {
	// Name is the check's name.
	Name string `json:"name"`
	// State is the outcome of the latest measurement.
	State CheckState `json:"state"`
	// Message says why the state is not Passed.
	// +optional
	Message string `json:"message,omitempty"`
	// Failures counts the failures since the last pass.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// HasPassed is true once the check has passed in this stage.
	// +optional
	HasPassed bool `json:"hasPassed,omitempty"`
	// LastFailureTime is when the last failure that counted was measured.
	// +optional
	LastFailureTime *metav1.Time `json:"lastFailureTime,omitempty"`
	// ID is a hash of the check, class, revision and stage. When it changes, the check starts afresh.
	// +optional
	ID string `json:"id,omitempty"`
}
