// Package governance decides which of several objects governs a target, and marks the target with the answer.
//
// The mark outlives our ability to read the policy: a marked target holds while its policy is unreadable,
// and an unmarked one behaves as it would under stock Karpenter.
package governance

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Oldest returns the object that wins among those that select one target. Names break ties.
func Oldest[T metav1.Object](rivals []T) (winner T, found bool) {
	if len(rivals) == 0 {
		return winner, false
	}
	return slices.MinFunc(rivals, Compare), true
}

// Compare orders objects so that the one that wins a conflict comes first.
func Compare[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// Claims reports whether an object keeps younger ones from the targets that it selects. One that is being deleted does
// not, and neither does a dry run, which must change nothing: not even what another object does.
func Claims(object metav1.Object, dryRun bool) bool {
	return object.GetDeletionTimestamp() == nil && !dryRun
}

// Governor returns the name of the policy of this kind that the target is marked with.
func Governor(target metav1.Object, kind string) (name string, marked bool) {
	return entry(target, apis.GovernedByAnnotationKey, kind)
}

// SetGovernor marks the target with a policy, or hands it back at once if name is empty.
// It reports whether the target changed. Patch with an optimistic lock: kinds share the annotations.
func SetGovernor(target metav1.Object, kind, name string) (changed bool) {
	changed = setEntry(target, apis.GovernedByAnnotationKey, kind, name)
	if changed || name == "" {
		changed = setEntry(target, apis.PolicyCreatedAtAnnotationKey, kind, "") || changed
	}
	return setEntry(target, apis.PolicyMissingSinceAnnotationKey, kind, "") || changed
}

// entry reads an annotation that lists one Kind/value for each kind.
func entry(target metav1.Object, key, kind string) (value string, found bool) {
	for _, e := range entries(target, key) {
		if value, ok := strings.CutPrefix(e, kind+"/"); ok {
			return value, true
		}
	}
	return "", false
}

// setEntry removes the kind's entry if value is empty.
func setEntry(target metav1.Object, key, kind, value string) (changed bool) {
	if current, _ := entry(target, key, kind); current == value {
		return false
	}
	kept := slices.DeleteFunc(entries(target, key), func(e string) bool { return strings.HasPrefix(e, kind+"/") })
	if value != "" {
		kept = append(kept, kind+"/"+value)
	}
	slices.Sort(kept)

	annotations := target.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = strings.Join(kept, ",")
	if len(kept) == 0 {
		delete(annotations, key)
	}
	target.SetAnnotations(annotations)
	return true
}

func entries(target metav1.Object, key string) []string {
	return strings.FieldsFunc(target.GetAnnotations()[key], func(r rune) bool { return r == ',' || r == ' ' })
}
