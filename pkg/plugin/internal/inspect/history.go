package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/revision"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// HistoryEntry is one revision of a class. It names the fields that changed, and never shows their values.
type HistoryEntry struct {
	Revision  string                 `json:"revision"`
	NodeClass string                 `json:"nodeClass"`
	Release   string                 `json:"release"`
	State     v1alpha1.RevisionState `json:"state"`
	InUse     bool                   `json:"inUse"`
	Images    []v1alpha1.Image       `json:"images,omitempty"`
	// Before is the class's revision before this one, and Changes are what differs from it.
	Before  string   `json:"before,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Rejected says why it is out of service.
	Rejected string                   `json:"rejected,omitempty"`
	Timeline []v1alpha1.RevisionEvent `json:"timeline,omitempty"`
}

// History lists revisions by class, newest first.
func History(revisions []*v1alpha1.NodeClassRevision) []HistoryEntry {
	sorted := slices.SortedStableFunc(slices.Values(revisions), func(a, b *v1alpha1.NodeClassRevision) int {
		return cmp.Or(cmp.Compare(a.Spec.NodeClass, b.Spec.NodeClass), began(b).Compare(began(a)), b.Spec.Progress.FirstSeen.Compare(a.Spec.Progress.FirstSeen.Time))
	})
	return lo.Map(sorted, func(stored *v1alpha1.NodeClassRevision, i int) HistoryEntry {
		spec := stored.Spec
		entry := HistoryEntry{
			Revision: stored.Name, NodeClass: spec.NodeClass, Release: spec.Release, State: spec.State, InUse: spec.InUse, Images: spec.Images, Timeline: spec.Timeline,
		}
		if comment, annotated := revision.RejectedBy(stored); annotated {
			entry.Rejected = byHand(comment)
		} else if spec.State == v1alpha1.RevisionRejected {
			entry.Rejected = WhyRejected(lo.FromPtr(spec.Progress.Rejection))
		}
		if before := lo.NthOrEmpty(sorted, i+1); before != nil && before.Spec.NodeClass == spec.NodeClass {
			entry.Before, entry.Changes = before.Name, changedFields(before, stored)
			if !ami.Same(before.Spec.Images, spec.Images) {
				entry.Changes = slices.Insert(entry.Changes, 0, fmt.Sprintf("images (%s to %s)", before.Spec.Release, spec.Release))
			}
		}
		return entry
	})
}

// began goes by the timeline, since a restore gives every revision a new creation time.
func began(stored *v1alpha1.NodeClassRevision) time.Time {
	return lo.FirstOr(stored.Spec.Timeline, v1alpha1.RevisionEvent{Time: stored.CreationTimestamp}).Time.Time
}

// changedFields is empty unless both revisions exist and hold a spec.
func changedFields(before, after *v1alpha1.NodeClassRevision) []string {
	was, errBefore := classspec.Decode(lo.FromPtr(before).Spec.NodeClassSpec)
	is, errAfter := classspec.Decode(lo.FromPtr(after).Spec.NodeClassSpec)
	if errBefore != nil || errAfter != nil {
		return nil
	}
	return classspec.Changes(was, is)
}

// WhyRejected gives a person's own words for what a person rejected.
func WhyRejected(rejection v1alpha1.Rejection) string {
	return lo.Ternary(rejection.Reason == v1alpha1.RejectionManual, byHand(rejection.Comment), rejection.Message)
}

func byHand(comment string) string { return "by hand: " + cmp.Or(comment, "no reason was given") }
