package v1alpha1

// Maintenance says when disruptive work may start. Work that has started is finished.
//
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:validation:XValidation:rule=`size(dyn(self)) == (has(self.windows) ? 1 : 0) + (has(self.freezes) ? 1 : 0)`,message="put each schedule under windows, like {windows: [{schedule: '0 2 * * SAT', duration: 4h}]}; maintenance has no other key but freezes"
type Maintenance struct {
	// Windows are the times at which work may start. With none, it may start at any time.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
	// Freezes are periods in which no work starts. They win over windows.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`
}

// Window is a recurring period that allows work.
type Window struct {
	// Schedule is when the window opens: five cron fields such as "0 2 * * SAT", or @daily and its kin.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +required
	Schedule string `json:"schedule"`
	// Duration is how long the window stays open, in elapsed time.
	// +required
	Duration Duration `json:"duration"`
	// TimeZone is the IANA zone of the schedule, such as Europe/Berlin. It is UTC if omitted.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Freeze is a single period that forbids work.
type Freeze struct {
	// Start is the first instant of the freeze.
	// +required
	Start Time `json:"start"`
	// End is the first instant after the freeze.
	// +required
	End Time `json:"end"`
}
