package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
	volumeutils "sigs.k8s.io/karpenter/pkg/utils/volume"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Load balancers and volumes outlast a node's pods. Upstream sees to both when it terminates a node of its own.

func inNodePool(node *corev1.Node) bool { return node.Labels[karpv1.NodePoolLabelKey] != "" }

func excluded(node *corev1.Node) bool {
	_, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	return labelled
}

// exclude leaves a label that is already there alone, so that Uncordon never removes someone else's.
func (d *Drainer) exclude(ctx context.Context, node *corev1.Node, owner string) error {
	if excluded(node) {
		return nil
	}
	stored := node.DeepCopy()
	kube.Exclude(node, owner, d.clock.Now())
	// After a conflict the node still counts as attached, and the next pass tries again.
	if err := d.patch(ctx, node, stored); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("taking node %s out of load balancers, %w", node.Name, err)
	}
	return nil
}

// attached says what the instance of an empty node should still be kept for.
func (d *Drainer) attached(ctx context.Context, node *corev1.Node) (string, error) {
	if !excluded(node) {
		return "load balancers still use the node", nil
	}
	// Someone else's label has no time, and is taken to be old.
	since, _ := time.Parse(time.RFC3339, node.Annotations[apis.ExcludedAtAnnotationKey])
	if until := since.Add(d.DeregistrationDelay); d.clock.Now().Before(until) {
		return "load balancers have until " + words.Time(until) + " to deregister the node", nil
	}
	volumes, err := d.volumesToDetach(ctx, node)
	if err != nil || len(volumes) == 0 {
		return "", err
	}
	return fmt.Sprintf("PersistentVolume %s is still attached", slices.Min(volumes)), nil
}

// volumesToDetach leaves out those of the pods that stay on the node, which never will.
func (d *Drainer) volumesToDetach(ctx context.Context, node *corev1.Node) ([]string, error) {
	attachments, err := nodeutils.GetVolumeAttachments(ctx, d.kubeClient, node)
	if err != nil || len(attachments) == 0 {
		return nil, err
	}
	pods, err := nodeutils.GetPods(ctx, d.kubeClient, node.Name)
	if err != nil {
		return nil, fmt.Errorf("listing pods on node %s, %w", node.Name, err)
	}
	inUse := sets.New[string]()
	for _, pod := range slices.DeleteFunc(pods, podutils.IsTerminal) {
		for _, volume := range pod.Spec.Volumes {
			claim, err := volumeutils.GetPersistentVolumeClaim(ctx, d.kubeClient, pod, volume)
			if client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading the volumes of pod %s, %w", client.ObjectKeyFromObject(pod), err)
			}
			inUse.Insert(lo.FromPtr(claim).Spec.VolumeName)
		}
	}
	return lo.FilterMap(attachments, func(attachment *storagev1.VolumeAttachment, _ int) (string, bool) {
		name := lo.FromPtr(attachment.Spec.Source.PersistentVolumeName)
		return name, name != "" && !inUse.Has(name)
	}), nil
}

// emptied is the progress of a node that has no pod left to move.
func (d *Drainer) emptied(ctx context.Context, node *corev1.Node) (Progress, error) {
	if inNodePool(node) {
		return Progress{Drained: true}, nil
	}
	attached, err := d.attached(ctx, node)
	return Progress{Drained: err == nil, Attached: attached}, err
}
