package drift_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

func halted(p *drift.Pool) { p.Halt = "AMIPolicy images is waiting" }

func TestAHaltedTrialIsReportedAndGetsNoCordonOrTurn(t *testing.T) {
	g := NewWithT(t)
	_, report := policy("").Plan(with(pool(node("a", 2)), halted), now)
	g.Expect(said(report)).To(Equal("Blocked: no node is replaced while AMIPolicy images is waiting"))

	cordons := policy("cordon: {maxNodes: 2}").PlanCordons(with(pool(node("a", 2, byPod), node("b", 2, byPod, ourCordon)), halted), now)
	g.Expect(cordons).To(And(HaveLen(1), HaveKey("b")))

	r := newRoll(byZone, with(pool(node("a1", 1, in("a"))), halted), pool(node("b1", 1, in("b"))))
	g.Expect(r.after(0)).To(ConsistOf("b1"))
}
