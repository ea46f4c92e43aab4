package drift

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Request is one object's wish to have nodes replaced.
type Request struct {
	// Source is the object that asks, as Kind/name.
	Source string
	// Key is the annotation that it asks with.
	Key   string
	Value Value
	// Cutoff is when the request takes effect, and the last moment at which a node it covers was created.
	// It is zero for text on a Node or NodeClaim, which covers that node at once.
	Cutoff time.Time
}

func (r Request) String() string {
	return fmt.Sprintf("%s with %s=%s", r.Source, r.Key, r.Value)
}

// Covers reports whether the request applies to a NodeClaim in its scope, now or once its time comes.
func (r Request) Covers(nodeClaim *karpv1.NodeClaim) bool {
	return r.Cutoff.IsZero() || !born(nodeClaim).After(r.Cutoff)
}

// born refines a creation time, which has whole seconds and comes from the API server's clock rather than ours.
func born(nodeClaim *karpv1.NodeClaim) time.Time {
	launched, err := time.Parse(time.RFC3339, nodeClaim.Annotations[apis.LaunchedAtAnnotationKey])
	if err == nil && launched.After(nodeClaim.CreationTimestamp.Time) {
		return launched
	}
	return nodeClaim.CreationTimestamp.Time
}

// RequestsOnNode returns what a Node or NodeClaim asks for itself. Values that it inherited from its pool's
// template are left out: its replacement would inherit them too. The pool may be nil.
func RequestsOnNode(kind string, object metav1.Object, nodePool *karpv1.NodePool) []Request {
	var requests []Request
	for _, request := range requestsIn(object.GetAnnotations()) {
		if nodePool == nil || nodePool.Spec.Template.Annotations[request.Key] != object.GetAnnotations()[request.Key] {
			request.Source = kind + "/" + object.GetName()
			requests = append(requests, request)
		}
	}
	return requests
}

// RequestsInTemplate returns what looks like a request in a pool's template, where it has no effect.
func RequestsInTemplate(nodePool *karpv1.NodePool) []Request {
	return requestsIn(nodePool.Spec.Template.Annotations)
}

func requestsIn(annotations map[string]string) []Request {
	var requests []Request
	if value, _ := ParseValue(annotations[apis.DriftRequestedAnnotationKey]); value.Requested() {
		requests = append(requests, Request{Key: apis.DriftRequestedAnnotationKey, Value: value, Cutoff: value.At})
	}
	if text := trim(annotations[apis.VoluntaryDisruptionAnnotationKey]); strings.EqualFold(text, "drifted") {
		requests = append(requests, Request{Key: apis.VoluntaryDisruptionAnnotationKey, Value: Value{Text: text}})
	}
	return requests
}

// RequestsOnGroup returns what a NodePool or EC2NodeClass asks for its nodes. Text asks for nothing until it has a Sighting.
func RequestsOnGroup(kind string, object metav1.Object) []Request {
	value, _ := ParseValue(object.GetAnnotations()[apis.DriftRequestedAnnotationKey])
	cutoff, known := value.At, !value.At.IsZero()
	if value.Requested() && !known {
		// The sighting of earlier text will do until it is replaced: new text covers those nodes too.
		cutoff, known = sightedAt(object.GetAnnotations()[apis.DriftRequestSeenAnnotationKey])
	}
	if !known || cutoff.IsZero() {
		return nil
	}
	return []Request{{Source: kind + "/" + object.GetName(), Key: apis.DriftRequestedAnnotationKey, Value: value, Cutoff: cutoff}}
}

// Verdict is what a set of requests means for one NodeClaim.
type Verdict struct {
	// Cause is the first request that is in effect, or nil.
	Cause *Request
	// Next is when a request takes effect, if none is in effect yet. It is zero if none will.
	Next time.Time
}

// Evaluate judges the requests on a NodeClaim, its Node, its pool and its class.
func Evaluate(nodeClaim *karpv1.NodeClaim, requests []Request, now time.Time) Verdict {
	var verdict Verdict
	for _, request := range requests {
		switch {
		case !request.Covers(nodeClaim):
		case !request.Cutoff.After(now):
			return Verdict{Cause: &request}
		case verdict.Next.IsZero() || request.Cutoff.Before(verdict.Next):
			verdict.Next = request.Cutoff
		}
	}
	return verdict
}
