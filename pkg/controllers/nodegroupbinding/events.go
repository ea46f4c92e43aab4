package nodegroupbinding

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/rollout"
)

// eventRepeatTime keeps a roll, which passes through the same states for each instance, from flooding the API server.
const eventRepeatTime = 10 * time.Minute

// announce publishes an event for each group whose reason has changed, under that reason.
func (c *Controller) announce(binding *v1alpha1.NodeGroupBinding, before *v1alpha1.NodeGroupBindingStatus, plan *rollout.Plan) {
	publish := func(warning bool, reason, message string) {
		c.Recorder.Publish(events.Event{
			InvolvedObject: binding,
			Type:           lo.Ternary(warning, corev1.EventTypeWarning, corev1.EventTypeNormal),
			Reason:         reason,
			Message:        message,
			DedupeValues:   []string{string(binding.UID), message},
			DedupeTimeout:  eventRepeatTime,
		})
	}
	if plan.RequestErr != nil {
		publish(true, "DriftRequestInvalid", fmt.Sprintf("Ignoring %s: %s", apis.DriftRequestedAnnotationKey, plan.RequestErr))
	}
	if request := binding.Status.DriftRequest; request != nil && request.Value != lo.FromPtr(before.DriftRequest).Value {
		if refusal := binding.DriftRefusal(); refusal != "" {
			publish(true, "DriftRequestIgnored", fmt.Sprintf("For the request %q: %s", request.Value, refusal))
		}
	}
	for _, rejection := range newRejections(binding, before) {
		publish(true, string(v1alpha1.NodeGroupImageRejected), fmt.Sprintf("Rejected %s: %s", rejection.ID, rejection.Message))
	}
	for _, id := range lo.Without(binding.Status.RetriedAMIs, before.RetriedAMIs...) {
		publish(false, "RejectionLifted", fmt.Sprintf("Trying %s again: the workloads that failed on it fail on the last good image too", id))
	}
	for _, group := range binding.Status.Groups {
		if group.HealthNote != "" && group.HealthNote != entryOf(before, group.NodeGroupReference).HealthNote {
			publish(true, "WorkloadsFailing", fmt.Sprintf("%s: %s", group.NodeGroupReference, group.HealthNote))
		}
		if group.Reason != entryOf(before, group.NodeGroupReference).Reason {
			publish(group.Reason.NeedsAttention() || group.Reason == v1alpha1.NodeGroupDrainBlocked || group.Reason == v1alpha1.NodeGroupAwaitingVerdict,
				string(group.Reason), fmt.Sprintf("%s: %s", group.NodeGroupReference, group.Message))
		}
	}
}

func newRejections(binding *v1alpha1.NodeGroupBinding, before *v1alpha1.NodeGroupBindingStatus) []v1alpha1.RejectedAMI {
	return lo.Reject(binding.Status.RejectedAMIs, func(rejection v1alpha1.RejectedAMI, _ int) bool {
		return slices.ContainsFunc(before.RejectedAMIs, func(old v1alpha1.RejectedAMI) bool { return old.ID == rejection.ID })
	})
}
