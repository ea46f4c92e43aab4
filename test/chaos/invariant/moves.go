package invariant

import (
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// checkMoves follows the release in the class's status.amis. It leaves a bad release to checkCanary.
func checkMoves(h *history.History, f *findings) {
	from := 0
	for _, change := range h.NodeClasses {
		to := slices.IndexFunc(h.Releases, func(release history.Release) bool { return offers(change.Object, release.Image) })
		if change.Object.Name != history.Class || to < 0 {
			continue
		}
		switch was, is := h.Releases[from], h.Releases[to]; {
		case to < from && !recalled(h, was.Image, change.At):
			f.addAt(change.At, "the class went back to %s from %s, which was neither blocked nor rejected", is.Name, was.Name)
		case to > from && !is.Bad && !tried(h, is.Image, change.At):
			f.addAt(change.At, "the class went on to %s, on which no node of the canary pool had been Ready", is.Name)
		}
		from = to
	}
}

// recalled accepts a block that has ended, since status.amis may follow a rollback by any length of time.
func recalled(h *history.History, image string, by time.Time) bool {
	return slices.ContainsFunc(h.AMIPolicies, func(change history.Change[*v1alpha1.AMIPolicy]) bool {
		return !change.At.After(by) && (slices.Contains(change.Object.Spec.Blocked, v1alpha1.ImagePattern(image)) || unhealthy(change.Object, image))
	})
}

func tried(h *history.History, image string, by time.Time) bool {
	canaries := lo.FilterMap(h.Instances, func(instance history.Instance, _ int) (string, bool) {
		return instance.ID, instance.Pool == history.CanaryPool && instance.Image == image
	})
	return slices.ContainsFunc(h.Nodes, func(change history.Change[*corev1.Node]) bool {
		return !change.At.After(by) && cluster.NodeReady(change.Object) && slices.Contains(canaries, instanceOf(change.Object))
	})
}
