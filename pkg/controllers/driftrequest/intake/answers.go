package intake

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// state is what became of a request. It is a label of the metric.
type state string

const (
	stateActive    state = "active"
	stateScheduled state = "scheduled"
	stateIgnored   state = "ignored"
)

// answer is what we tell the writer of one annotation.
type answer struct {
	state   state
	reason  string
	message string
	// due is when a scheduled request becomes active.
	due time.Time
}

func (a answer) event(object client.Object) events.Event {
	eventType := corev1.EventTypeNormal
	if a.state == stateIgnored {
		eventType = corev1.EventTypeWarning
	}
	return events.Event{
		InvolvedObject: object,
		Type:           eventType,
		Reason:         a.reason,
		Message:        a.message,
		DedupeValues:   []string{string(object.GetUID()), a.message},
	}
}

func accepted(request drift.Request, now time.Time) answer {
	a := answer{state: stateActive, reason: "DriftRequestAccepted"}
	switch cutoff := words.Time(request.Cutoff); {
	case request.Cutoff.IsZero():
		a.message = fmt.Sprintf("%s=%s drifts this node", request.Key, request.Value)
	case request.Cutoff.After(now):
		a = answer{state: stateScheduled, reason: "DriftRequestScheduled", due: request.Cutoff}
		a.message = fmt.Sprintf("%s=%s takes effect at %s, for nodes created up to then", request.Key, request.Value, cutoff)
	default:
		a.message = fmt.Sprintf("%s=%s drifts nodes created up to %s", request.Key, request.Value, cutoff)
	}
	return a
}

func ambiguous(err error) answer {
	return answer{state: stateIgnored, reason: "DriftRequestInvalid", message: fmt.Sprintf("Ignoring %s: %s", apis.DriftRequestedAnnotationKey, err)}
}

func unmanaged(request drift.Request) answer {
	return ignored(request.Key, request.Value,
		"Karpenter does not manage this node; if a NodeGroupBinding selects its group, annotate the binding, and otherwise drain and terminate it yourself")
}

func withoutNodePool(request drift.Request, nodeClaim *karpv1.NodeClaim) answer {
	return ignored(request.Key, request.Value,
		fmt.Sprintf("NodeClaim %s has no NodePool, so Karpenter never drifts it; delete the NodeClaim to remove the node", nodeClaim.Name))
}

func tooEarly(request drift.Request, nodeClaim *karpv1.NodeClaim) answer {
	return ignored(request.Key, request.Value,
		fmt.Sprintf("the node was created after that time, at %s; write a later time, or true", words.Time(nodeClaim.CreationTimestamp.Time)))
}

func legacyOnGroup(request drift.Request) answer {
	return ignored(request.Key, request.Value, "it applies only to a Node or NodeClaim; use "+apis.DriftRequestedAnnotationKey)
}

func inTemplate(key string, value drift.Value) answer {
	return ignored(key, value,
		"it is in spec.template, where every replacement would inherit it; put "+apis.DriftRequestedAnnotationKey+" in the NodePool's own metadata.annotations")
}

func ignored(key string, value drift.Value, why string) answer {
	return answer{state: stateIgnored, reason: "DriftRequestIgnored", message: fmt.Sprintf("Ignoring %s=%s: %s", key, value, why)}
}
