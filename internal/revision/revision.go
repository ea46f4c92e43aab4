// Package revision keeps a rollout in NodeClassRevisions, and resumes it from them. It does no I/O.
//
// The policy's status is what launches follow. The revisions are a copy of it that outlives the policy, with a timeline.
package revision

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// The reasons in a timeline that are not those of a policy's events.
const (
	ReasonSeen        = "ReleaseSeen"
	ReasonOnEveryNode = "OnEveryNode"
	ReasonOnNoNode    = "OnNoNode"
	ReasonHandedBack  = "HandedBack"
)

// maxLabelValue is Kubernetes's limit.
const maxLabelValue = 63

// Name is the same for the same content, so that a revision that returns finds its history.
func Name(class string, imageIDs []string, specDigest string) string {
	ids := slices.Compact(slices.Sorted(slices.Values(imageIDs)))
	digest := sha256.Sum256([]byte(strings.Join(append(ids, class, specDigest), "\n")))
	return fmt.Sprintf("%s-%x", ClassLabel(class), digest[:5])
}

// ClassLabel is the value of the nodeclass label on a class's revisions.
func ClassLabel(class string) string {
	return strings.TrimRight(lo.Substring(class, 0, maxLabelValue), ".-")
}

// RejectedBy returns the reason in a revision's rejected annotation. An annotation with no text rejects too.
func RejectedBy(revision *v1alpha1.NodeClassRevision) (reason string, rejected bool) {
	reason, rejected = revision.Annotations[apis.RejectedAnnotationKey]
	return lo.Ellipsis(strings.Join(strings.Fields(reason), " "), 256), rejected
}

// ReleaseOf returns a revision as a rollout lists it.
func ReleaseOf(revision *v1alpha1.NodeClassRevision) v1alpha1.Release {
	spec := revision.Spec.DeepCopy()
	return v1alpha1.Release{
		Name: spec.Release, Revision: revision.Name, Images: spec.Images, SpecDigest: spec.SpecDigest, Edits: spec.Edits,
		FirstSeen: spec.Progress.FirstSeen, Proven: spec.Progress.Proven, Retested: spec.Progress.Retested, CarriedOver: spec.Progress.CarriedOver,
	}
}

// Find returns the revision of a name, or nil.
func Find(revisions []*v1alpha1.NodeClassRevision, name string) *v1alpha1.NodeClassRevision {
	return lo.FindOrElse(revisions, nil, func(revision *v1alpha1.NodeClassRevision) bool { return revision.Name == name })
}
