package sleep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

// errNoRecords marks a failure that trying again does not mend. Schedules then work from their statuses alone.
var errNoRecords = errors.New("the controller cannot use ConfigMap " + turndown.RecordsName)

// recordStore is the ConfigMap of records, as one pass read it. The ConfigMap exists only while there is a record.
type recordStore struct {
	kubeClient client.Client
	key        client.ObjectKey
	// stored is nil if there is no ConfigMap.
	stored  *corev1.ConfigMap
	records turndown.Records
	// readErr keeps records that were not read from being overwritten.
	readErr error
}

func (c *Controller) readRecords(ctx context.Context) *recordStore {
	s := &recordStore{kubeClient: c.deps.KubeClient, key: client.ObjectKey{Namespace: c.deps.Cluster.ControllerPod.Namespace, Name: turndown.RecordsName}}
	s.readErr = s.read(ctx, c.deps.APIReader)
	return s
}

func (s *recordStore) read(ctx context.Context, reader client.Reader) error {
	if s.key.Namespace == "" {
		return fmt.Errorf("%w, because it does not know its namespace; set SYSTEM_NAMESPACE", errNoRecords)
	}
	stored := &corev1.ConfigMap{}
	if err := reader.Get(ctx, s.key, stored); err != nil {
		return s.explain("reading", client.IgnoreNotFound(err))
	}
	records := turndown.Records{}
	for _, name := range slices.Sorted(maps.Keys(stored.Data)) {
		var record turndown.Record
		if err := json.Unmarshal([]byte(stored.Data[name]), &record); err != nil {
			return fmt.Errorf("key %s of ConfigMap %s is not a schedule's record; correct or remove it, %w", name, s.key, err)
		}
		records[name] = record
	}
	s.stored, s.records = stored, records
	return nil
}

// save writes nothing unless the records have changed.
func (s *recordStore) save(ctx context.Context, records turndown.Records) error {
	if s.readErr != nil {
		return s.readErr
	}
	data := map[string]string{}
	for name, record := range records {
		encoded, err := json.Marshal(record)
		if err != nil {
			return fmt.Errorf("encoding the record of %s, %w", name, err)
		}
		data[name] = string(encoded)
	}
	if err := s.write(ctx, data); err != nil {
		return s.explain("writing", err)
	}
	s.records, s.stored = records, nil
	if len(data) > 0 {
		s.stored = s.configMap(data)
	}
	return nil
}

func (s *recordStore) write(ctx context.Context, data map[string]string) error {
	switch {
	case s.stored == nil && len(data) == 0:
		return nil
	case s.stored == nil:
		// Unlike a create, an apply has a name for RBAC to check, so the role covers no other ConfigMap.
		return s.kubeClient.Apply(ctx, applycorev1.ConfigMap(s.key.Name, s.key.Namespace).WithData(data), client.FieldOwner(turndown.RecordsName), client.ForceOwnership)
	case len(data) == 0:
		return client.IgnoreNotFound(s.kubeClient.Delete(ctx, s.configMap(nil)))
	case maps.Equal(s.stored.Data, data):
		return nil
	default:
		return s.kubeClient.Patch(ctx, s.configMap(data), client.MergeFrom(s.configMap(s.stored.Data)))
	}
}

func (s *recordStore) configMap(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}, Data: maps.Clone(data)}
}

func (s *recordStore) explain(doing string, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; upgrade the karpenter-lifecycle chart, which grants that (%w)", errNoRecords, err)
	}
	return wrap(doing+" ConfigMap "+s.key.String(), err)
}
