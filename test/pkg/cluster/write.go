package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const strict = client.FieldValidation(metav1.FieldValidationStrict)

// Apply creates objects, or replaces their specs. Like kubectl, it keeps the labels, annotations and finalizers of others.
func Apply(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, object := range objects {
		if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return apply(ctx, c, object) }); err != nil {
			return fmt.Errorf("applying %s, %w", object.GetName(), err)
		}
	}
	return nil
}

func apply(ctx context.Context, c client.Client, object client.Object) error {
	current, _ := object.DeepCopyObject().(client.Object)
	err := Refresh(ctx, c, current)
	if apierrors.IsNotFound(err) || object.GetName() == "" {
		object.SetResourceVersion("")
		return c.Create(ctx, object, strict)
	}
	if err != nil {
		return err
	}
	object.SetResourceVersion(current.GetResourceVersion())
	object.SetFinalizers(lo.Union(current.GetFinalizers(), object.GetFinalizers()))
	object.SetLabels(lo.Assign(current.GetLabels(), object.GetLabels()))
	object.SetAnnotations(lo.Assign(current.GetAnnotations(), object.GetAnnotations()))
	return c.Update(ctx, object, strict)
}

// ApplyFile applies a manifest, and returns its objects: typed, if the client's scheme knows their kind.
func ApplyFile(ctx context.Context, c client.Client, path string) ([]client.Object, error) {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading manifest, %w", err)
	}
	objects, err := Decode(manifest)
	if err != nil {
		return nil, fmt.Errorf("reading %s, %w", path, err)
	}
	for i, object := range objects {
		if namespaced, _ := c.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
			object.SetNamespace(metav1.NamespaceDefault)
		}
		if err := Apply(ctx, c, object); err != nil {
			return nil, fmt.Errorf("applying %s, %w", path, err)
		}
		if typed, err := c.Scheme().New(object.GetObjectKind().GroupVersionKind()); err == nil {
			if err := c.Scheme().Convert(object, typed, nil); err != nil {
				return nil, fmt.Errorf("converting %s, %w", object.GetName(), err)
			}
			objects[i], _ = typed.(client.Object)
		}
	}
	return objects, nil
}

// Decode splits a manifest into unstructured objects.
func Decode(manifest []byte) ([]client.Object, error) {
	var objects []client.Object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("decoding object %d, %w", len(objects)+1, err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// Patch refreshes an object, lets edit change it, and sends the difference.
func Patch(ctx context.Context, c client.Client, object client.Object, edit func()) error {
	if err := Refresh(ctx, c, object); err != nil {
		return err
	}
	stored, _ := object.DeepCopyObject().(client.Object)
	edit()
	return c.Patch(ctx, object, client.MergeFrom(stored), strict)
}

// Annotate sets one annotation.
func Annotate(ctx context.Context, c client.Client, object client.Object, key, value string) error {
	return Patch(ctx, c, object, func() { object.SetAnnotations(lo.Assign(object.GetAnnotations(), map[string]string{key: value})) })
}
