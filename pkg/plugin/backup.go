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
	kept := lo.Map(plan.Revisions, func(stored *v1alpha1.NodeClassRevision, _ int) inspect.Step {
		return inspect.Step{Target: inspect.KindRevision + "/" + stored.Name, Object: stored}
	})
	for _, step := range append(kept, plan.Deletions...) {
		document, err := u.manifestOf(ctx, step.Object)
		if err != nil {
			return fmt.Errorf("nothing was changed, because %s could not be read for the backup, %w", step.Target, err)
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

// manifestOf reads the object again, with any value that our types cannot hold.
func (u *uninstaller) manifestOf(ctx context.Context, live client.Object) ([]byte, error) {
	kind, err := u.kube.GroupVersionKindFor(live)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	if err := u.kube.Get(ctx, client.ObjectKeyFromObject(live), object); err != nil {
		return nil, err
	}
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	return yaml.Marshal(object)
}
