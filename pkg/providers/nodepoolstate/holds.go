package nodepoolstate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/utils/pdb"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// findHolds applies the tests by which upstream refuses a node as a candidate, but does not stop at the first that fails.
func findHolds(nodeClaim *karpv1.NodeClaim, node *corev1.Node, pods []*corev1.Pod, limits pdb.Limits, clk clock.Clock) drift.Holds {
	holds := drift.Holds{Waived: nodeClaim.Spec.TerminationGracePeriod != nil}
	// The Node's annotation outranks a terminationGracePeriod, but does not stop a termination that has begun.
	if node.Annotations[karpv1.DoNotDisruptAnnotationKey] == "true" && nodeClaim.DeletionTimestamp.IsZero() {
		holds = drift.Holds{Fixture: "the Node has " + karpv1.DoNotDisruptAnnotationKey}
	}
	// The cache lists in any order, and a message that changed with it would be written again and again.
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, pod := range pods {
		blocker := drain.Blocker{Pod: client.ObjectKeyFromObject(pod)}
		protection := kube.ProtectionOf(pod, limits, clk)
		if protection.DoNotDisrupt {
			if podutils.IsReschedulable(pod) {
				holds.Pod = cmp.Or(holds.Pod, blocker.String())
			} else {
				holds.Fixture = cmp.Or(holds.Fixture, blocker.String())
			}
		}
		if blocker.Budgets = protection.Budgets; len(blocker.Budgets) > 0 {
			holds.Budget = cmp.Or(holds.Budget, blocker.String())
		}
	}
	return holds
}
