package turndown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

func TestSleepWaitsForANodeThatLostItsClaim(t *testing.T) {
	for name, release := range map[string]func(*world, string){
		"until upstream collects it": func(w *world, stray string) {
			w.Nodes = lo.Without(w.Nodes, w.node(stray))
			w.run()
		},
		"or until drainTimeout": func(w *world, _ string) { w.runAt(at(evening).Add(time.Hour).Format(time.RFC3339)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, v1alpha1.TurndownModeSleep)
			stray := w.addNode("stray")
			stray.Labels[karpv1.NodePoolLabelKey] = w.NodePools[0].Name
			w.runAt(evening)
			w.expect(v1alpha1.TurndownStateGoingToSleep, turndown.ReasonDraining)
			w.Expect(w.verbs()).NotTo(ContainElement(turndown.Shrink))

			release(w, stray.Name)
			w.expect(asleep, turndown.ReasonAsleep)
		})
	}
}
