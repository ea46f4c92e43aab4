// Package statuswrite reports a status that cannot be saved. The object then goes on showing an old one, which may say that all is well.
package statuswrite

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/metric"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var failures = metric.Subsystem{Name: "status", Labels: []string{"kind", "name"}}.
	Counter("write_failures_total", "Times that the status of one of our objects could not be saved, other than for a conflict.")

// Decorate returns a client that raises an event and a metric when it fails to update the status of one of our objects.
func Decorate(inner client.Client, recorder events.Recorder) client.Client {
	return reporting{Client: inner, recorder: recorder}
}

type reporting struct {
	client.Client
	recorder events.Recorder
}

func (r reporting) Status() client.SubResourceWriter {
	return writer{SubResourceWriter: r.Client.Status(), client: r}
}

type writer struct {
	client.SubResourceWriter
	client reporting
}

func (w writer) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	err := w.SubResourceWriter.Update(ctx, object, options...)
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return err
	}
	if kind, _ := w.client.GroupVersionKindFor(object); kind.Group == apis.Group {
		failures.WithLabelValues(kind.Kind, object.GetName()).Inc()
		w.client.recorder.Publish(events.Event{
			InvolvedObject: object, Type: corev1.EventTypeWarning, Reason: v1alpha1.ReasonStatusNotSaved,
			Message:      fmt.Sprintf("The status is out of date, because it cannot be saved: %.900s", err.Error()),
			DedupeValues: []string{string(object.GetUID()), object.GetResourceVersion()}, DedupeTimeout: time.Minute,
		})
	}
	return err
}
