package enforcement

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

func TestANodeWakesOnlyThePoliciesThatMaySelectItsPool(t *testing.T) {
	c := driftfixture.New(interceptor.Funcs{})
	_, nodeClaim := c.AddNode("a", "AMIDrift")
	all, invalid := c.AddPolicy("all", ""), c.AddPolicy("invalid", `nodePoolSelector: {matchLabels: {"bad key": x}}`)
	c.AddPolicy("other", "nodePoolSelector: {matchLabels: {team: web}}")
	woken := NewController(c, c, c.Policies, nil, c.Clock, c).policiesOfNode(t.Context(), nodeClaim)
	NewWithT(t).Expect(woken).To(ConsistOf(requestFor(all), requestFor(invalid)))
}
