package turndown_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

var env *environment.Environment

func TestTurndown(t *testing.T) { environment.RunSuite(t, "Turndown") }

var _ = BeforeSuite(func() {
	env = environment.Start(sandbox.Options{WithoutChart: true, Env: map[string]string{"NODE_GROUP_POLL_INTERVAL": "1s", "BATCH_IDLE_DURATION": "200ms"}})
})

// The specs go from the least that can be installed to the most.
var _ = Describe("Turndown", Ordered, ContinueOnFailure, func() {
	Context("with the image alone", pauseSpecs)

	Context("with the chart and the IAM policy", func() {
		BeforeAll(func() {
			Expect(env.InstallChart()).To(Succeed())
			enforcePolicy()
			dev = newDevCluster()
		})
		AfterEach(func() {
			env.AWS.ClearFaults()
			enforcePolicy()
		})
		Context("by day", daytimeSpecs)
		Context("for a team", teamSpecs)
		Context("keeping one node", keepOneNodeSpecs)
		Context("when its status is lost", restoreSpecs)
		Context("under a NodeGroupBinding", bindingSpecs)
		Context("going to zero nodes", zeroNodeSpecs)
	})
})
