// Package dryrun asks the API server what kubectl apply would make of an EC2NodeClass or a NodePool. It stores nothing.
package dryrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

// Options are kubectl apply's flags of the same names.
type Options struct {
	ServerSide, ForceConflicts bool
	FieldManager               string
}

var (
	errChanged = errors.New("it kept changing meanwhile; try again")
	strict     = client.FieldValidation(metav1.FieldValidationStrict)
)

// manifest is the part of an object that a person writes. What kubectl get adds is left out.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name   string          `json:"name"`
		Labels json.RawMessage `json:"labels,omitempty"`
		// Annotations are never left out, or a merge would take that for the removal of them all.
		Annotations map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec,omitempty"`
}

func parse(encoded []byte) (m manifest, err error) {
	err = json.Unmarshal(encoded, &m)
	m.Metadata.Annotations = lo.OmitByKeys(m.Metadata.Annotations, []string{corev1.LastAppliedConfigAnnotation})
	return m, err
}

// encode is for values that were decoded from JSON, which can always go back.
func encode[T any](value T) []byte { return lo.Must(json.Marshal(value)) }

// written is a stored object as a manifest.
func written(object *unstructured.Unstructured) []byte { return encode(lo.Must(parse(encode(object)))) }

func (m manifest) blank() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(m.GroupVersionKind())
	object.SetName(m.Metadata.Name)
	return object
}

// Apply returns the edit that one object of a file would make.
func Apply(ctx context.Context, kube client.Client, object json.RawMessage, options Options) (edit inspect.Edit, err error) {
	m, err := parse(object)
	if err != nil {
		return edit, err
	}
	err = retry.OnError(retry.DefaultRetry, func(err error) bool { return errors.Is(err, errChanged) }, func() (err error) {
		edit, err = m.try(ctx, client.NewDryRunClient(kube), options)
		return err
	})
	if err != nil {
		return edit, fmt.Errorf("trying %s %s in a dry run, %w%s", m.Kind, m.Metadata.Name, err, hint(err, options))
	}
	return edit, nil
}

func hint(err error, options Options) string {
	switch {
	case apierrors.IsConflict(err) && options.ServerSide:
		return "; pass the --field-manager that deploys it, or --force-conflicts"
	case apierrors.IsForbidden(err):
		return "; a dry run needs the same rights as kubectl apply"
	default:
		return ""
	}
}

func (m manifest) try(ctx context.Context, kube client.Client, options Options) (inspect.Edit, error) {
	live := m.blank()
	err := kube.Get(ctx, client.ObjectKeyFromObject(live), live)
	if client.IgnoreNotFound(err) != nil {
		return inspect.Edit{}, err
	}
	edit := inspect.Edit{Target: m.Kind + "/" + m.Metadata.Name, New: err != nil}
	applied, err := m.apply(ctx, kube, lo.Ternary(edit.New, nil, live), options)
	if err != nil {
		return edit, err
	}
	if edit.Object, err = typed(applied); err != nil || edit.New {
		return edit, err
	}
	if applied.GetResourceVersion() != live.GetResourceVersion() {
		return edit, errChanged
	}
	edit.Fields = classspec.Differences(written(live), written(applied))
	edit.Kept, err = m.kept(ctx, kube, applied)
	return edit, err
}

// apply takes a nil object for one that does not exist.
func (m manifest) apply(ctx context.Context, kube client.Client, live *unstructured.Unstructured, options Options) (*unstructured.Unstructured, error) {
	result := m.blank()
	if options.ServerSide {
		patch := &client.PatchOptions{FieldManager: options.FieldManager, Force: &options.ForceConflicts}
		return result, kube.Patch(ctx, result, client.RawPatch(types.ApplyPatchType, encode(m)), patch, strict)
	}
	if live == nil {
		if err := result.UnmarshalJSON(encode(m)); err != nil {
			return nil, err
		}
		return result, kube.Create(ctx, result, strict)
	}
	patch, err := m.mergePatch(live)
	if err != nil {
		return nil, err
	}
	return result, kube.Patch(ctx, result, client.RawPatch(types.MergePatchType, patch), strict)
}

// mergePatch is kubectl's for a custom resource. It removes only what the last kubectl apply had, and the file has not.
func (m manifest) mergePatch(live *unstructured.Unstructured) ([]byte, error) {
	var original []byte
	if text := live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; text != "" {
		last, err := parse([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("reading its annotation %s, %w", corev1.LastAppliedConfigAnnotation, err)
		}
		original = encode(last)
	}
	return jsonmergepatch.CreateThreeWayJSONMergePatch(original, encode(m), written(live))
}

// kept names the fields that the apply leaves and the file lacks. The server says which of those are only defaults.
func (m manifest) kept(ctx context.Context, kube client.Client, applied *unstructured.Unstructured) ([]string, error) {
	if m.Spec == nil {
		return nil, nil
	}
	replaced := m.blank()
	err := kube.Patch(ctx, replaced, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "replace", "path": "/spec", "value": %s}]`, m.Spec)))
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) {
		// The schema or a webhook does not take the file for the whole object, so no tool can.
		return nil, nil
	}
	return lo.Filter(classspec.ChangedFields(written(applied), written(replaced)), func(path string, _ int) bool { return strings.HasPrefix(path, "spec.") }), err
}

func typed(object *unstructured.Unstructured) (client.Object, error) {
	if object.GetKind() == "NodePool" {
		pool := &karpv1.NodePool{}
		return pool, json.Unmarshal(encode(object), pool)
	}
	class := &awsv1.EC2NodeClass{}
	if err := json.Unmarshal(encode(object), class); err != nil {
		return nil, err
	}
	for _, term := range class.Spec.AMISelectorTerms {
		// Upstream ends the process on this, and its CRD lets some through.
		if strings.Count(term.Alias, "@") > 1 {
			return nil, fmt.Errorf("%q is not an AMI alias; write one such as al2023@latest", term.Alias)
		}
	}
	return class, nil
}
