package drift

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Sighting returns the record that a NodePool or EC2NodeClass should carry for its request: when the text was
// first seen, and a digest of it. The current record is kept if it is of the same text. Only text needs one.
func Sighting(value Value, current string, now time.Time) string {
	if !value.Requested() || !value.At.IsZero() {
		return ""
	}
	sum := sha256.Sum256([]byte(value.Text))
	suffix := fmt.Sprintf(" %x", sum[:8])
	if _, ok := sightedAt(current); ok && strings.HasSuffix(current, suffix) {
		return current
	}
	return now.UTC().Format(time.RFC3339Nano) + suffix
}

// AwaitsSighting reports whether the text on a NodePool or EC2NodeClass has yet to be dated by the controller.
func AwaitsSighting(annotations map[string]string) bool {
	value, _ := ParseValue(annotations[apis.DriftRequestedAnnotationKey])
	current := annotations[apis.DriftRequestSeenAnnotationKey]
	wanted := Sighting(value, current, time.Time{})
	return wanted != "" && wanted != current
}

func sightedAt(record string) (time.Time, bool) {
	text, _, _ := strings.Cut(record, " ")
	at, err := time.Parse(time.RFC3339, text)
	return at, err == nil
}
