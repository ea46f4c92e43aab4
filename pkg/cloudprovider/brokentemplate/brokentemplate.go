// Package brokentemplate keeps nodes from drifting towards a userData template that cannot launch.
package brokentemplate

import (
	"context"
	"fmt"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

// Templates knows the pools that a valid class cannot launch for.
type Templates interface {
	FailsFor(nodeClass *awsv1.EC2NodeClass, nodePool string) (fails, known bool)
}

// Decorate holds the provider's drift for a templated class until the template works for the node's pool. Any edit changes
// the class's hash, so a typo would otherwise have upstream drain its nodes on to whatever other pools will take the pods.
func Decorate(inner cloudprovider.CloudProvider, kubeClient client.Reader, templates Templates) cloudprovider.CloudProvider {
	return &decorator{CloudProvider: inner, kubeClient: kubeClient, templates: templates}
}

type decorator struct {
	cloudprovider.CloudProvider
	kubeClient client.Reader
	templates  Templates
}

func (d *decorator) IsDrifted(ctx context.Context, nodeClaim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	reason, err := d.CloudProvider.IsDrifted(ctx, nodeClaim)
	if err != nil || reason == "" || nodeClaim.Spec.NodeClassRef == nil {
		return reason, err
	}
	// Read second, so that this class is at least as new as the one that gave the reason.
	nodeClass := &awsv1.EC2NodeClass{}
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Spec.NodeClassRef.Name}, nodeClass); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("getting nodeclass, %w", err)
	}
	// A staged edit reaches no node until it has been validated, and must not hold those that leave it.
	if !userdata.IsTemplate(lo.FromPtr(nodeClass.Spec.UserData)) || classspec.EditPending(nodeClass) {
		return reason, nil
	}
	fails, known := d.failsFor(nodeClass, nodeClaim.Labels[karpv1.NodePoolLabelKey])
	if fails || (!known && !nodeClaim.StatusConditions().Get(karpv1.ConditionTypeDrifted).IsTrue()) {
		return "", nil
	}
	return reason, nil
}

func (d *decorator) failsFor(nodeClass *awsv1.EC2NodeClass, nodePool string) (fails, known bool) {
	switch validation := nodeClass.StatusConditions().Get(awsv1.ConditionTypeValidationSucceeded); {
	case validation.IsUnknown() || validation.ObservedGeneration != nodeClass.Generation:
		return false, false
	case validation.IsFalse():
		return true, true
	default:
		return d.templates.FailsFor(nodeClass, nodePool)
	}
}
