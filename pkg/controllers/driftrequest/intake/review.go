package intake

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

func (c *Controller) reviewNode(ctx context.Context, node *corev1.Node, now time.Time) ([]answer, error) {
	nodeClaims, err := nodeutils.GetNodeClaims(ctx, c.kubeClient, node)
	if err != nil {
		return nil, err
	}
	if len(nodeClaims) == 0 {
		return c.reviewOwn(ctx, node, nil, now)
	}
	return c.reviewOwn(ctx, node, nodeClaims[0], now)
}

// reviewOwn answers a Node or NodeClaim. The NodeClaim is nil for a Node that has none.
func (c *Controller) reviewOwn(ctx context.Context, object client.Object, nodeClaim *karpv1.NodeClaim, now time.Time) ([]answer, error) {
	if !object.GetDeletionTimestamp().IsZero() {
		return nil, nil
	}
	nodePool, err := c.nodePoolOf(ctx, nodeClaim)
	if err != nil {
		return nil, err
	}
	var answers []answer
	// The pool is warned about its template once, rather than each of its nodes.
	raw := object.GetAnnotations()[apis.DriftRequestedAnnotationKey]
	if _, err := drift.ParseValue(raw); err != nil && (nodePool == nil || inputsOf(nodePool).templateRequest != raw) {
		answers = append(answers, ambiguous(err))
	}
	for _, request := range drift.RequestsOnNode(c.kind, object, nodePool) {
		switch {
		case nodeClaim == nil:
			answers = append(answers, unmanaged(request))
		case nodePool == nil:
			answers = append(answers, withoutNodePool(request, nodeClaim))
		case !request.Covers(nodeClaim):
			answers = append(answers, tooEarly(request, nodeClaim))
		default:
			answers = append(answers, accepted(request, now))
		}
	}
	return answers, nil
}

func (c *Controller) nodePoolOf(ctx context.Context, nodeClaim *karpv1.NodeClaim) (*karpv1.NodePool, error) {
	if nodeClaim == nil || nodeClaim.Labels[karpv1.NodePoolLabelKey] == "" {
		return nil, nil
	}
	nodePool := &karpv1.NodePool{}
	if err := c.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Labels[karpv1.NodePoolLabelKey]}, nodePool); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("getting nodepool, %w", err))
	}
	return nodePool, nil
}

// reviewGroup answers a NodePool or EC2NodeClass.
func (c *Controller) reviewGroup(ctx context.Context, object client.Object, now time.Time) ([]answer, error) {
	var answers []answer
	in := inputsOf(object)
	value, err := drift.ParseValue(in.request)
	if err != nil {
		answers = append(answers, ambiguous(err))
	}
	if err := c.recordSighting(ctx, object, c.sightings.of(object, value, now)); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, request := range drift.RequestsOnGroup(c.kind, object) {
		answers = append(answers, accepted(request, now))
	}
	for _, request := range drift.RequestsOnNode(c.kind, object, nil) {
		if request.Key == apis.VoluntaryDisruptionAnnotationKey {
			answers = append(answers, legacyOnGroup(request))
		}
	}
	if nodePool, ok := object.(*karpv1.NodePool); ok {
		if _, err := drift.ParseValue(in.templateRequest); err != nil {
			answers = append(answers, inTemplate(apis.DriftRequestedAnnotationKey, drift.Value{Text: in.templateRequest}))
		}
		for _, request := range drift.RequestsInTemplate(nodePool) {
			answers = append(answers, inTemplate(request.Key, request.Value))
		}
	}
	return answers, nil
}

func (c *Controller) recordSighting(ctx context.Context, object client.Object, record string) error {
	if inputsOf(object).seen == record {
		return nil
	}
	stored, _ := object.DeepCopyObject().(client.Object)
	annotations := object.GetAnnotations()
	if annotations[apis.DriftRequestSeenAnnotationKey] = record; record == "" {
		delete(annotations, apis.DriftRequestSeenAnnotationKey)
	}
	object.SetAnnotations(annotations)
	// Without the lock, removing the last annotation would also remove one that the user has added since.
	if err := c.kubeClient.Patch(ctx, object, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("recording when the drift request was seen, %w", err)
	}
	return nil
}
