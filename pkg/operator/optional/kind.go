package optional

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kind is an in-memory copy of every object of one kind, which knows when it cannot be trusted.
// It implements v1alpha1.Store.
type Kind[T client.Object] struct {
	gvk       schema.GroupVersionKind
	client    client.WithWatch
	installed func(context.Context) (bool, error)

	// looked is closed after the first attempt to read the kind, whatever its result.
	looked     chan struct{}
	markLooked func()

	mu sync.RWMutex
	// objects outlives a failure, so that deletions can be delivered once it ends.
	objects     map[string]T
	unreadable  error
	absent      bool
	subscribers []subscriber
}

func newKind[T client.Object](gvk schema.GroupVersionKind, uncached client.WithWatch, installed func(context.Context) (bool, error)) *Kind[T] {
	looked := make(chan struct{})
	return &Kind[T]{
		gvk: gvk, client: uncached, installed: installed,
		looked: looked, markLooked: sync.OnceFunc(func() { close(looked) }),
		objects: map[string]T{},
	}
}

// List returns copies of every object, by name. It returns none if the CRD is absent, and an error if the kind cannot be read.
func (k *Kind[T]) List(ctx context.Context) ([]T, error) {
	var objects []T
	err := k.read(ctx, func() error {
		for _, name := range slices.Sorted(maps.Keys(k.objects)) {
			objects = append(objects, clone(k.objects[name]))
		}
		return nil
	})
	return objects, err
}

// Get returns a copy of one object. The error is NotFound only if the object is known not to exist.
func (k *Kind[T]) Get(ctx context.Context, name string) (T, error) {
	var object T
	err := k.read(ctx, func() error {
		stored, ok := k.objects[name]
		if !ok {
			return apierrors.NewNotFound(groupResource(k.gvk), name)
		}
		object = clone(stored)
		return nil
	})
	return object, err
}

// Installed is false if the CRD was absent when the kind was last read.
func (k *Kind[T]) Installed() bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return !k.absent
}

func (k *Kind[T]) read(ctx context.Context, view func() error) error {
	select {
	case <-k.looked:
	case <-ctx.Done():
		return fmt.Errorf("waiting for the first read of %s, %w", k.gvk.Kind, ctx.Err())
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	if k.unreadable != nil {
		return k.unreadable
	}
	return view()
}

func clone[T client.Object](object T) T {
	copied, _ := object.DeepCopyObject().(T)
	return copied
}
