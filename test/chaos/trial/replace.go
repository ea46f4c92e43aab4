package trial

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// replace gives one of the policies a new UID and no status.
func (t *trial) replace(ctx context.Context, step script.Step) (undo func() error, err error) {
	object := map[string]client.Object{
		script.AMIPolicy: t.amiPolicy, script.DriftPolicy: t.driftPolicy, script.Binding: t.binding, script.Schedule: t.schedule,
	}[step.Target]
	if t.removed.Has(object) {
		return always(func() {}), nil
	}
	if err := insist(ctx, func() error { return cluster.Refresh(ctx, t.Client, object) }); err != nil {
		return nil, err
	}
	t.struck(fmt.Sprintf("%s-%s", step.Action, step.Target))
	if step.Action == script.Restore {
		return nil, cluster.RestoreWithoutStatus(ctx, t.Client, object)
	}
	// The script goes on meanwhile, since a finalizer may be waiting for one of its faults to end.
	t.away.Insert(object)
	return always(func() { t.due.Insert(object) }), t.Client.Delete(ctx, object)
}

// bringBack creates each deleted object that is due and has gone, from what Git would have of it.
func (t *trial) bringBack(ctx context.Context) error {
	for object := range t.due.Intersection(t.away) {
		// Any other error is that of an API server which has just restarted. If it lasts, the next edit reports it.
		if old, _ := object.DeepCopyObject().(client.Object); !apierrors.IsNotFound(cluster.Refresh(ctx, t.Client, old)) {
			continue
		}
		object.SetAnnotations(lo.PickByKeys(object.GetAnnotations(), []string{apis.DriftRequestedAnnotationKey}))
		object.SetFinalizers(nil)
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		// The API server drops the status, and sets the UID and the generation.
		if err := insist(ctx, func() error { return t.Client.Create(ctx, object) }); err != nil {
			return fmt.Errorf("creating %T again, %w", object, err)
		}
		t.note(fmt.Sprintf("created %T again", object))
		t.away.Delete(object)
	}
	return nil
}
