package apis

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These serve an emergency without touching a spec that Git owns.
const (
	// RejectedAnnotationKey, on a NodeClassRevision, rolls it back and keeps it from launching. Its value is the reason.
	RejectedAnnotationKey = Group + "/rejected"
	// UrgentUntilAnnotationKey, on an AMIPolicy, lets the replacements that it asks for pass every window and freeze until the given time.
	UrgentUntilAnnotationKey = Group + "/urgent-until"
)

// UrgentUntil reports whether an AMIPolicy is urgent at now, and until when. A value that is not a time opens nothing.
func UrgentUntil(policy metav1.Object, now time.Time) (until time.Time, urgent bool) {
	until, err := ParseTime(policy.GetAnnotations()[UrgentUntilAnnotationKey])
	if err != nil || !until.After(now) {
		return time.Time{}, false
	}
	return until, true
}
