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

// copyToPool makes the pool's record match the saved status. It takes no lock, since upstream often writes to a pool.
func (c *Controller) copyToPool(ctx context.Context, nodePool *karpv1.NodePool, policy *v1alpha1.DriftPolicy, forcing *v1alpha1.ForcedReplacement) error {
	var value []byte
	if forcing != nil {
		var err error
		if value, err = json.Marshal(forcingRecord{ForcedReplacement: *forcing, PolicyUID: policy.UID}); err != nil {
			return fmt.Errorf("encoding the forced replacement of nodepool %s, %w", nodePool.Name, err)
		}
	}
	if nodePool.Annotations[apis.ForcingAnnotationKey] == string(value) {
		return nil
	}
	// Written out, because a computed patch that removes the last annotation removes the whole map.
	patch, err := json.Marshal(map[string]map[string]map[string]*string{
		"metadata": {"annotations": {apis.ForcingAnnotationKey: lo.EmptyableToPtr(string(value))}},
	})
	if err == nil {
		err = c.kubeClient.Patch(ctx, nodePool, client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("recording the forced replacement on nodepool %s, %w", nodePool.Name, err)
	}
	return nil
}
