package governance

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Seniority returns when the target's governor was first created, if KeepSeniority has noted that.
// Recreating a policy makes it the youngest, and would otherwise give its targets to any other that selects them.
func Seniority(target metav1.Object, kind string) (created time.Time, noted bool) {
	value, _ := entry(target, apis.PolicyCreatedAtAnnotationKey, kind)
	created, err := time.Parse(time.RFC3339, value)
	return created, err == nil
}

// KeepSeniority notes when the target's governor was created, unless that is noted already, and reports whether the
// target changed. The note goes when the governor changes.
func KeepSeniority(target metav1.Object, kind string, created time.Time) (changed bool) {
	if _, noted := Seniority(target, kind); noted {
		return false
	}
	return setEntry(target, apis.PolicyCreatedAtAnnotationKey, kind, created.UTC().Format(time.RFC3339))
}
