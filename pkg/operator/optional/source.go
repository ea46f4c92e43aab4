package optional

import (
	"context"
	"maps"
	"slices"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// change has no before for a creation, and no after for a deletion.
type change struct{ before, after client.Object }

type subscriber func(change)

// Source delivers changes to a controller. It never delays the controller's start, and it delivers
// every object as a creation when the kind becomes readable.
func (k *Kind[T]) Source(handler handler.EventHandler, predicates ...predicate.Predicate) source.Source {
	wanted := predicate.And(predicates...)
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		k.subscribe(func(c change) {
			switch {
			case c.before == nil:
				if e := (event.CreateEvent{Object: c.after}); wanted.Create(e) {
					handler.Create(ctx, e, queue)
				}
			case c.after == nil:
				if e := (event.DeleteEvent{Object: c.before}); wanted.Delete(e) {
					handler.Delete(ctx, e, queue)
				}
			default:
				if e := (event.UpdateEvent{ObjectOld: c.before, ObjectNew: c.after}); wanted.Update(e) {
					handler.Update(ctx, e, queue)
				}
			}
		})
		return nil
	})
}

func (k *Kind[T]) subscribe(deliver subscriber) {
	k.mu.Lock()
	k.subscribers = append(k.subscribers, deliver)
	existing := slices.Collect(maps.Values(k.objects))
	k.mu.Unlock()
	for _, object := range existing {
		deliver(change{after: object})
	}
}
