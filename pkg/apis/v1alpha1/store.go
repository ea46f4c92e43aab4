package v1alpha1

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Store reads one of our kinds, whose CRD and roles may come and go while the controller runs.
// The manager's cached client must never read them: one informer that cannot sync stops upstream's controllers.
//
// +kubebuilder:object:generate=false
type Store[T client.Object] interface {
	// List returns copies of every object, by name. It returns none if the CRD is known to be absent,
	// and an error if the kind cannot be read.
	List(ctx context.Context) ([]T, error)
	// Get returns a copy of one object. The error is NotFound only if the object is known not to exist.
	Get(ctx context.Context, name string) (T, error)
	// Source delivers changes. It never delays a controller's start, and it delivers every object
	// again when the kind becomes readable.
	Source(handler handler.EventHandler, predicates ...predicate.Predicate) source.Source
}
