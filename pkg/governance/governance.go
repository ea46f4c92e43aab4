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

// Governor returns the name of the policy of this kind that the target is marked with.
func Governor(target metav1.Object, kind string) (name string, marked bool) {
	for _, mark := range marks(target) {
		if name, ok := strings.CutPrefix(mark, kind+"/"); ok {
			return name, true
		}
	}
	return "", false
}

// SetGovernor marks the target with a policy, or removes the mark of that kind if name is empty.
// It reports whether the target changed. Patch with an optimistic lock: kinds share the annotation.
func SetGovernor(target metav1.Object, kind, name string) (changed bool) {
	if current, _ := Governor(target, kind); current == name {
		return false
	}
	kept := slices.DeleteFunc(marks(target), func(mark string) bool { return strings.HasPrefix(mark, kind+"/") })
	if name != "" {
		kept = append(kept, kind+"/"+name)
	}
	slices.Sort(kept)

	annotations := target.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[apis.GovernedByAnnotationKey] = strings.Join(kept, ",")
	if len(kept) == 0 {
		delete(annotations, apis.GovernedByAnnotationKey)
	}
	target.SetAnnotations(annotations)
	return true
}

func marks(target metav1.Object) []string {
	return strings.FieldsFunc(target.GetAnnotations()[apis.GovernedByAnnotationKey], func(r rune) bool { return r == ',' || r == ' ' })
}
