package groupfixture

import (
	"context"
	"sync"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

// WatchDrains counts the pods on each node of a group at the moment that the controller lets its instance go.
// The function that it returns gives those counts, in no order. A count that could not be made is -1.
func WatchDrains(ctx context.Context, cloud *aws.Cloud, reader client.Reader, group string) func() []int {
	var mu sync.Mutex
	counts := map[string]int{}
	remove := cloud.Inject(aws.Fault{Operation: "CompleteLifecycleAction", Before: func(call aws.Call) {
		in, ok := call.Input.(*assdk.CompleteLifecycleActionInput)
		if !ok || *in.AutoScalingGroupName != group || *in.LifecycleHookName != apis.TerminationHookName {
			return
		}
		instance, _ := cloud.EC2.Instance(*in.InstanceId)
		pods := &corev1.PodList{}
		err := reader.List(ctx, pods, client.MatchingFields{"spec.nodeName": instance.PrivateDNSName})
		mu.Lock()
		defer mu.Unlock()
		if _, counted := counts[instance.ID]; !counted {
			counts[instance.ID] = lo.Ternary(err == nil, len(pods.Items), -1)
		}
	}})
	context.AfterFunc(ctx, remove)
	return func() []int {
		mu.Lock()
		defer mu.Unlock()
		return lo.Values(counts)
	}
}
