package apis

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// PausedUntilAnnotationKey stops a NodePool launching until the given time. It is the user's.
	PausedUntilAnnotationKey = Group + "/paused-until"
	// AsleepUntilAnnotationKey pauses a NodePool as paused-until does. A TurndownSchedule writes and removes it.
	AsleepUntilAnnotationKey = Group + "/asleep-until"
)

// PausedUntil reports whether a NodePool is paused at now, and when the later of its pauses ends.
// A value that is not a time pauses nothing, because it could never expire.
func PausedUntil(nodePool metav1.Object, now time.Time) (until time.Time, paused bool) {
	for _, key := range []string{PausedUntilAnnotationKey, AsleepUntilAnnotationKey} {
		value, ok := nodePool.GetAnnotations()[key]
		if !ok {
			continue
		}
		if end, err := ParseTime(value); err == nil && end.After(now) && end.After(until) {
			until = end
		}
	}
	return until, !until.IsZero()
}
