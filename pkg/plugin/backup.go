package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

// saveBackup writes the objects so that kubectl apply restores them. Their statuses are kept for a person to read.
func (u *uninstaller) saveBackup(deletions []inspect.Step) error {
	if len(deletions) == 0 {
		return nil
	}
	var documents []byte
	for _, step := range deletions {
		document, err := u.manifestOf(step.Object)
		if err != nil {
			return fmt.Errorf("encoding %s, %w", step.Target, err)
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

func (u *uninstaller) manifestOf(live client.Object) ([]byte, error) {
	kind, err := u.kube.GroupVersionKindFor(live)
	if err != nil {
		return nil, err
	}
	object, _ := live.DeepCopyObject().(client.Object)
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	return yaml.Marshal(object)
}
