package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

// saveBackup writes the objects so that kubectl apply restores them. Their statuses are kept for a person to read.
func (u *uninstaller) saveBackup(ctx context.Context, plan inspect.Departure) error {
	if len(plan.Deletions) == 0 {
		return nil
	}
	var documents []byte
	// Revisions come first, so that a restored policy finds them.
	objects := lo.Map(plan.Revisions, func(stored *v1alpha1.NodeClassRevision, _ int) client.Object { return stored.DeepCopy() })
	for _, step := range plan.Deletions {
		stored, err := u.asStored(ctx, step.Object)
		if err != nil {
			return fmt.Errorf("nothing was changed, because %s could not be read for the backup, %w", step.Target, err)
		}
		objects = append(objects, stored)
	}
	for _, object := range objects {
		document, err := u.manifestOf(object)
		if err != nil {
			return fmt.Errorf("encoding %s, %w", object.GetName(), err)
		}
		documents = fmt.Appendf(documents, "---\n%s", document)
	}
	path := cmp.Or(u.backup, "karpenter-lifecycle-"+u.clock.Now().UTC().Format("20060102-150405")+".yaml")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = file.Write(documents)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, because the backup could not be saved (%w); name a new file with --backup", err)
	}
	fmt.Fprintln(u.ErrOut, "Saved our objects to", printable(path))
	return nil
}

// asStored reads an object again, with any value that our types cannot hold.
func (u *uninstaller) asStored(ctx context.Context, typed client.Object) (client.Object, error) {
	kind, err := u.kube.GroupVersionKindFor(typed)
	if err != nil {
		return nil, err
	}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(kind)
	return stored, u.kube.Get(ctx, client.ObjectKeyFromObject(typed), stored)
}

func (u *uninstaller) manifestOf(object client.Object) ([]byte, error) {
	kind, err := u.kube.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	return yaml.Marshal(object)
}
