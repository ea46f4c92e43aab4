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

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

// Decorate holds the provider's drift for a templated class until the class is valid. Any edit changes the class's hash,
// so a typo would otherwise have upstream drain its nodes on to whatever other pools will take the pods.
func Decorate(inner cloudprovider.CloudProvider, kubeClient client.Reader) cloudprovider.CloudProvider {
	return &decorator{CloudProvider: inner, kubeClient: kubeClient}
}

type decorator struct {
	cloudprovider.CloudProvider
	kubeClient client.Reader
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
	if !userdata.IsTemplate(lo.FromPtr(nodeClass.Spec.UserData)) {
		return reason, nil
	}
	validation := nodeClass.StatusConditions().Get(awsv1.ConditionTypeValidationSucceeded)
	switch checked := !validation.IsUnknown() && validation.ObservedGeneration == nodeClass.Generation; {
	case checked && validation.IsFalse():
		return "", nil
	case checked || nodeClaim.StatusConditions().Get(karpv1.ConditionTypeDrifted).IsTrue():
		return reason, nil
	default:
		return "", nil
	}
}
