// Package extend changes upstream's controllers from outside, through exported names only.
package extend

import (
	"context"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/controller"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Replace swaps the one controller of type T for what replacement makes of it. Watches that WithWatch
// attached to the original move to the replacement. Anything but exactly one match is an error, so
// that a change upstream cannot silently turn a feature off.
func Replace[T controller.Controller](controllers []controller.Controller, replacement func(T) controller.Controller) ([]controller.Controller, error) {
	result, matches := slices.Clone(controllers), 0
	for i, candidate := range controllers {
		var sources []newSource
		for wrapper, ok := candidate.(*watching); ok; wrapper, ok = candidate.(*watching) {
			candidate, sources = wrapper.inner, append(sources, wrapper.source)
		}
		original, ok := candidate.(T)
		if !ok {
			continue
		}
		matches++
		result[i] = replacement(original)
		for _, source := range sources {
			result[i] = WithWatch(result[i], source)
		}
	}
	if matches != 1 {
		var wanted T
		return nil, fmt.Errorf("expected one upstream controller of type %T, found %d", wanted, matches)
	}
	return result, nil
}

type newSource = func(manager.Manager) source.Source

// WithWatch returns a controller that registers as inner does, and is also woken by a source of ours.
func WithWatch(inner controller.Controller, source func(manager.Manager) source.Source) controller.Controller {
	return &watching{inner: inner, source: source}
}

type watching struct {
	inner  controller.Controller
	source newSource
}

func (w *watching) Register(ctx context.Context, mgr manager.Manager) error {
	interceptor := &interceptor{Manager: mgr, source: w.source}
	if err := w.inner.Register(ctx, interceptor); err != nil {
		return err
	}
	if interceptor.attached != 1 {
		return fmt.Errorf("expected %T to register one controller to watch, found %d", w.inner, interceptor.attached)
	}
	return nil
}

// interceptor relies on controller-runtime's builder handing each finished controller to the manager's Add.
type interceptor struct {
	manager.Manager
	source   newSource
	attached int
}

func (i *interceptor) Add(runnable manager.Runnable) error {
	if built, ok := runnable.(runtimecontroller.Controller); ok {
		if err := built.Watch(i.source(i.Manager)); err != nil {
			return fmt.Errorf("attaching watch, %w", err)
		}
		i.attached++
	}
	return i.Manager.Add(runnable)
}
