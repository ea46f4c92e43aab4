package intake

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

const key = apis.DriftRequestedAnnotationKey

func controllerFor(c *driftfixture.Cluster, kind string) *Controller {
	return lo.Must(lo.Find(NewControllers(c, c.Clock, c), func(controller *Controller) bool { return controller.kind == kind }))
}

func takeIn(t *testing.T, controller *Controller, name string) {
	t.Helper()
	NewWithT(t).Expect(controller.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})).Error().NotTo(HaveOccurred())
}

func TestTextOnAPoolIsDatedOnce(t *testing.T) {
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
	controller := controllerFor(c, "NodePool")
	aMinuteLater := func() string {
		c.Clock.Step(time.Minute)
		takeIn(t, controller, "pool")
		return driftfixture.Fresh(c, c.Pool).Annotations[apis.DriftRequestSeenAnnotationKey]
	}
	replace := func(keysAndValues ...string) {
		before := c.Pool.DeepCopy()
		c.Annotate(c.Pool, keysAndValues...)
		controller.onUpdate(event.UpdateEvent{ObjectOld: before, ObjectNew: c.Pool})
	}
	replace(key, "true")
	first := aMinuteLater()
	g.Expect(first).To(HavePrefix("2026-12-25T12:01:00Z"))

	controller = controllerFor(c, "NodePool")
	g.Expect(aMinuteLater()).To(Equal(first), "after a restart")

	replace(key, "true")
	g.Expect(aMinuteLater()).To(Equal(first), "after a tool replaced the whole object")

	replace(apis.DriftRequestSeenAnnotationKey, first)
	replace(apis.DriftRequestSeenAnnotationKey, first, key, "true")
	g.Expect(aMinuteLater()).To(HavePrefix("2026-12-25T12:04:00Z"), "after it was removed and added between two reconciles")

	replace(apis.DriftRequestSeenAnnotationKey, first, key, "two")
	second := aMinuteLater()
	g.Expect(second).To(HavePrefix("2026-12-25T12:05:00Z"), "after the text changed")
	replace(apis.DriftRequestSeenAnnotationKey, first, key, "two")
	g.Expect(aMinuteLater()).To(Equal(second), "after Git brought back the record of the earlier text")

	replace(apis.DriftRequestSeenAnnotationKey, first, key, "false")
	g.Expect(aMinuteLater()).To(BeEmpty())
	g.Expect(c.Pool.Annotations).To(Equal(map[string]string{key: "false"}))
}

func TestAStandbyKeepsTheLeadersDate(t *testing.T) {
	for name, relisted := range map[string]bool{"having seen each write": false, "having seen both at once": true} {
		g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
		leader, standby := controllerFor(c, "NodePool"), controllerFor(c, "NodePool")
		known := c.Pool.DeepCopy()
		c.Annotate(c.Pool, key, "true")
		if !relisted {
			standby.onUpdate(event.UpdateEvent{ObjectOld: known, ObjectNew: c.Pool})
			known = c.Pool.DeepCopy()
		}
		takeIn(t, leader, "pool")
		dated := driftfixture.Fresh(c, c.Pool).DeepCopy()
		g.Expect(dated.Annotations).To(HaveKey(apis.DriftRequestSeenAnnotationKey))
		standby.onUpdate(event.UpdateEvent{ObjectOld: known, ObjectNew: dated})

		c.Clock.Step(time.Hour)
		takeIn(t, standby, "pool")
		g.Expect(driftfixture.Fresh(c, c.Pool).Annotations).To(Equal(dated.Annotations), name)
	}
}

func TestEachRequestOnANodeIsAnswered(t *testing.T) {
	for value, want := range map[string]string{
		"true":                 `DriftRequestAccepted: karpenter.sh/drift-requested="true" drifts this node`,
		"2026-12-31T02:00:00Z": "takes effect at 2026-12-31T02:00:00Z",
		"2026-01-01T00:00:00Z": "the node was created after that time, at 2026-12-25T11:00:00Z",
		"31/12/2026":           `DriftRequestInvalid: Ignoring karpenter.sh/drift-requested: "31/12/2026" starts like a date`,
	} {
		c := driftfixture.New(interceptor.Funcs{})
		node, _ := c.AddNode("a", "")
		c.Annotate(node, key, value)
		takeIn(t, controllerFor(c, "Node"), "a")
		NewWithT(t).Expect(c.Events).To(ConsistOf(ContainSubstring(want)))
	}
}

func TestANodeClaimWithoutAPoolIsToldWhatToDo(t *testing.T) {
	c := driftfixture.New(interceptor.Funcs{})
	_, nodeClaim := c.AddNode("a", "")
	c.Edit(nodeClaim, func() { nodeClaim.Labels, nodeClaim.Annotations = nil, map[string]string{key: "true"} })
	takeIn(t, controllerFor(c, "NodeClaim"), "a")
	NewWithT(t).Expect(c.Events).To(ConsistOf(ContainSubstring("has no NodePool, so Karpenter never drifts it; delete the NodeClaim")))
}

func TestAValueInATemplateWarnsThePoolAndNotItsNodes(t *testing.T) {
	for _, value := range []string{"true", "2026-12-31"} {
		c := driftfixture.New(interceptor.Funcs{})
		node, _ := c.AddNode("a", "")
		c.Edit(c.Pool, func() { c.Pool.Spec.Template.Annotations = map[string]string{key: value} })
		c.Annotate(node, key, value)
		takeIn(t, controllerFor(c, "Node"), "a")
		takeIn(t, controllerFor(c, "NodePool"), "pool")
		NewWithT(t).Expect(c.Events).To(ConsistOf(ContainSubstring(`="` + value + `": it is in spec.template`)))
	}
}
