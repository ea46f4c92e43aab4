package v1alpha1

import (
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Both types stay strings until they are used: one value that failed to decode would make a whole list unreadable.

// Duration is a length of time such as 90s, 15m, 4h, 3d or 1d12h.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule=`self.matches('^ *(0|(([0-9]*[.])?[0-9]+ *(ns|us|µs|ms|[sSmhHdD]) *)+) *$')`,message="write a duration like 90s, 15m, 4h, 3d or 1d12h"
type Duration string

// Parse returns the duration, or zero if it is unset.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	return apis.ParseDuration(string(d))
}

// Time is an instant with a zone, such as 2026-12-31T02:00:00Z.
//
// +kubebuilder:validation:MaxLength=48
// +kubebuilder:validation:XValidation:rule=`self.matches('^(?i) *([0-9]{10}|[0-9]{4}-[0-9]{2}-[0-9]{2}(T| +)[0-9:.,]+ *(Z|UTC|[+-][0-9:]+)) *$')`,message="write a time with a zone, like 2026-12-31T02:00:00Z or 2026-12-31T02:00:00+01:00"
type Time string

// Parse returns the instant.
func (t Time) Parse() (time.Time, error) {
	return apis.ParseTime(string(t))
}
