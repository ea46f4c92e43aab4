package enforcement

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// forcingRecord is the copy of a forced replacement that its NodePool carries. Without it, a policy that lost its
// status would force the next node while the pods of the last were still down.
type forcingRecord struct {
	v1alpha1.ForcedReplacement
	// PolicyUID tells a record that this policy has finished with from one that it has yet to take over.
	PolicyUID types.UID `json:"policyUID"`
}

// storedPool returns what the status said of a pool, with any forced replacement that only the pool remembers.
func (p *pass) storedPool(nodePool *karpv1.NodePool) v1alpha1.DriftPoolStatus {
	stored, known := lo.Find(p.stored.Status.NodePools, func(pool v1alpha1.DriftPoolStatus) bool { return pool.Name == nodePool.Name })
	status := *stored.DeepCopy()
	status.Name = nodePool.Name
	record, found := recordOn(nodePool)
	if !found || (known && record.PolicyUID == p.stored.UID) {
		return status
	}
	// Either copy may come from a backup.
	if status.Forcing == nil || !record.StartedAt.Before(&status.Forcing.StartedAt) {
		status.Forcing = &record.ForcedReplacement
	}
	return status
}

// recordOn ignores an annotation that is no record. The next copy replaces it.
func recordOn(nodePool *karpv1.NodePool) (record forcingRecord, found bool) {
	err := json.Unmarshal([]byte(nodePool.Annotations[apis.ForcingAnnotationKey]), &record)
	return record, err == nil && record.NodeClaim != "" && !record.StartedAt.IsZero()
}

// copyToPool makes the pool's records match the saved status. It takes no lock, since upstream often writes to a pool.
func (c *Controller) copyToPool(ctx context.Context, nodePool *karpv1.NodePool, policy *v1alpha1.DriftPolicy, forcing *v1alpha1.ForcedReplacement) error {
	var record *forcingRecord
	if forcing != nil {
		record = &forcingRecord{ForcedReplacement: *forcing, PolicyUID: policy.UID}
	}
	if err := annotate(ctx, c.kubeClient, nodePool, apis.ForcingAnnotationKey, record); err != nil {
		return fmt.Errorf("recording the forced replacement on nodepool %s, %w", nodePool.Name, err)
	}
	// A sequence with no status has yet to read the copies.
	if policy.Spec.Sequence != nil && policy.Status.Sequence == nil {
		return nil
	}
	turn := lo.FromPtr(policy.Status.Sequence).Turn.DeepCopy()
	if turn != nil {
		// It changes with every node. Without it a restored turn only times out sooner.
		turn.ProgressedAt = nil
	}
	if err := annotate(ctx, c.kubeClient, nodePool, apis.SequenceAnnotationKey, turn); err != nil {
		return fmt.Errorf("recording the sequence's turn on nodepool %s, %w", nodePool.Name, err)
	}
	return nil
}

// annotate stores a record as JSON, or removes the annotation if the record is nil.
func annotate[T forcingRecord | v1alpha1.SequenceTurn](ctx context.Context, kubeClient client.Client, nodePool *karpv1.NodePool, key string, record *T) error {
	var value []byte
	if record != nil {
		var err error
		if value, err = json.Marshal(record); err != nil {
			return err
		}
	}
	if nodePool.Annotations[key] == string(value) {
		return nil
	}
	// Written out, because a computed patch that removes the last annotation removes the whole map.
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {key: lo.EmptyableToPtr(string(value))}}})
	if err != nil {
		return err
	}
	return kubeClient.Patch(ctx, nodePool, client.RawPatch(types.MergePatchType, patch))
}
