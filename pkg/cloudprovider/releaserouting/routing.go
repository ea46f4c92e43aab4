// Package releaserouting keeps the names of the first release for the programs that use them. The code is in internal/routing.
package releaserouting

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/routing"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Decorate has each NodePool launch, and drift to, the release that its AMIPolicy gives it.
func Decorate(inner cloudprovider.CloudProvider, kubeClient client.Client, policies v1alpha1.Store[*v1alpha1.AMIPolicy],
	newUpstream func(client.Client) cloudprovider.CloudProvider,
) cloudprovider.CloudProvider {
	return routing.NewRouter(policies, nil).DecorateCloudProvider(inner, kubeClient, newUpstream)
}

// AsClassEvents handles policies by telling a handler of EC2NodeClasses about each class whose images change.
func AsClassEvents(classes handler.EventHandler) handler.EventHandler {
	return routing.AsClassEvents(classes)
}
