package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const gonePollInterval = 100 * time.Millisecond

// Recreate does what kubectl replace --force does from Git: it deletes the object, waits for its finalizers, and creates
// it from its spec and labels. The argument is refreshed.
func Recreate(ctx context.Context, c client.Client, object client.Object) error {
	manifest, err := manifestOf(ctx, c, object)
	if err != nil {
		return err
	}
	manifest.SetAnnotations(nil)
	if err := c.Delete(ctx, manifest.DeepCopy()); err != nil {
		return fmt.Errorf("deleting %s, %w", object.GetName(), err)
	}
	err = wait.PollUntilContextCancel(ctx, gonePollInterval, true, func(ctx context.Context) (bool, error) {
		err := Refresh(ctx, c, manifest.DeepCopy())
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to go, %w", object.GetName(), err)
	}
	return createAs(ctx, c, manifest, object)
}

// RestoreWithoutStatus does what a restore from a backup does: the object vanishes without its finalizers running, and
// comes back with its spec, labels and annotations, a new UID and no status. The argument is refreshed.
func RestoreWithoutStatus(ctx context.Context, c client.Client, object client.Object) error {
	manifest, err := manifestOf(ctx, c, object)
	if err != nil {
		return err
	}
	// The deletion is refused if a controller has put its finalizer back in between, so none sees the object terminating.
	err = wait.PollUntilContextCancel(ctx, gonePollInterval, true, func(ctx context.Context) (bool, error) {
		stripped := manifest.DeepCopy()
		if err := c.Patch(ctx, stripped, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
			return false, err
		}
		if stripped.GetDeletionTimestamp() != nil {
			return true, nil // It was already terminating, and went with its finalizers.
		}
		err := c.Delete(ctx, stripped, client.Preconditions{ResourceVersion: new(stripped.GetResourceVersion())})
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return fmt.Errorf("removing %s, %w", object.GetName(), err)
	}
	return createAs(ctx, c, manifest, object)
}

// manifestOf returns the object's current name, labels, annotations and spec.
func manifestOf(ctx context.Context, c client.Client, object client.Object) (*unstructured.Unstructured, error) {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return nil, fmt.Errorf("finding the kind of %s, %w", object.GetName(), err)
	}
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(kind)
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), current); err != nil {
		return nil, fmt.Errorf("reading %s, %w", object.GetName(), err)
	}
	manifest := &unstructured.Unstructured{Object: lo.OmitByKeys(current.Object, []string{"metadata", "status"})}
	manifest.SetName(current.GetName())
	manifest.SetNamespace(current.GetNamespace())
	manifest.SetLabels(current.GetLabels())
	manifest.SetAnnotations(current.GetAnnotations())
	return manifest, nil
}

func createAs(ctx context.Context, c client.Client, manifest *unstructured.Unstructured, object client.Object) error {
	if err := c.Create(ctx, manifest, strict); err != nil {
		return fmt.Errorf("creating %s again, %w", object.GetName(), err)
	}
	return Refresh(ctx, c, object)
}
