package invariant

import (
	"slices"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

// request is a drift request on one object. A run makes at most one on each.
type request struct {
	on   string
	made time.Time
	// cutoff is the time that it names, or else when the controller first dated it. It is zero until then.
	cutoff time.Time
}

// covers reports whether the request may replace something that was created at a time. What replaced it is younger.
func (r request) covers(created time.Time) bool {
	return r.cutoff.IsZero() || !created.Truncate(time.Second).After(r.cutoff)
}

func requestsIn[T metav1.Object](log history.Log[T], dated func(T) bool) []request {
	var requests []request
	for change := range log.Onsets(func(object T) bool { return lo.HasKey(object.GetAnnotations(), apis.DriftRequestedAnnotationKey) }) {
		r := request{on: change.Object.GetName(), made: change.At, cutoff: instant(change.Object.GetAnnotations()[apis.DriftRequestedAnnotationKey])}
		first, _ := lo.Find(log, func(later history.Change[T]) bool { return later.Object.GetName() == r.on && dated(later.Object) })
		r.cutoff = lo.CoalesceOrEmpty(r.cutoff, first.At)
		requests = append(requests, r)
	}
	// An object that comes back with its request has made no new one.
	return lo.UniqBy(requests, func(r request) string { return r.on })
}

func sighted[T metav1.Object](object T) bool {
	return lo.HasKey(object.GetAnnotations(), apis.DriftRequestSeenAnnotationKey)
}

// requestsFor returns those on a claim's node, pool and class.
func requestsFor(h *history.History, claim *karpv1.NodeClaim) []request {
	on := func(requests []request, name string) []request {
		return slices.DeleteFunc(requests, func(r request) bool { return r.on != name })
	}
	return slices.Concat(
		on(requestsIn(h.Nodes, func(*corev1.Node) bool { return false }), claim.Status.NodeName),
		on(requestsIn(h.NodePools, sighted[*karpv1.NodePool]), poolOf(claim)),
		on(requestsIn(h.NodeClasses, sighted[*awsv1.EC2NodeClass]), lo.FromPtr(claim.Spec.NodeClassRef).Name),
	)
}

func bindingRequests(h *history.History) []request {
	return requestsIn(h.Bindings, func(binding *v1alpha1.NodeGroupBinding) bool { return binding.Status.DriftRequest != nil })
}

func checkRequests(h *history.History, f *findings) {
	anyCovers := func(requests []request, created, at time.Time) bool {
		return slices.ContainsFunc(requests, func(r request) bool { return r.made.Before(at) && r.covers(created) })
	}
	for change := range h.NodeClaims.Onsets(func(claim *karpv1.NodeClaim) bool {
		return reasonOf(claim, karpv1.ConditionTypeDrifted) == apis.DriftReasonRequested
	}) {
		if claim := change.Object; !anyCovers(requestsFor(h, claim), claim.CreationTimestamp.Time, change.At) {
			f.addAt(change.At, "NodeClaim %s was drifted on request, and is younger than every request", claim.Name)
		}
	}
	for _, instance := range h.Instances {
		if instance.Refreshed.IsZero() || anyCovers(bindingRequests(h), instance.Launched, instance.Refreshed) {
			continue
		}
		if !slices.ContainsFunc(h.Groups, func(group history.Group) bool {
			return group.Name == instance.Group && group.Image != instance.Image && group.At.After(instance.Launched) && group.At.Before(instance.Refreshed)
		}) {
			f.addAt(instance.Refreshed, "a refresh replaced %s, which has its group's image and is younger than every request", instance.ID)
		}
	}
}
