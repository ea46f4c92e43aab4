package dropin_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

var (
	env *environment.Environment
	// stock and ours are the two controllers' programs.
	stock, ours string
	provisioned int
)

func TestDropIn(t *testing.T) { environment.RunSuite(t, "Drop-in") }

var _ = BeforeSuite(func() {
	env = environment.Start(sandbox.Options{WithoutChart: true, ControllerStopped: true})
	var err error
	stock, err = tools.StockController(env.Context, env.Root, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	ours = env.Controller.Binary()
})

// swapTo is a change of image.
func swapTo(binary string) {
	GinkgoHelper()
	env.StopController()
	env.Controller.Configure(sandbox.ControllerOptions{Binary: binary})
	env.StartController()
}

// expectProvisioning needs every step of a launch to work, from resolving a new class to binding the pod.
func expectProvisioning() {
	GinkgoHelper()
	provisioned++
	name := fmt.Sprintf("probe-%d", provisioned)
	class := objects.NodeClass(name)
	pool := objects.NodePool(name, class)
	app := objects.Deployment(name, 1, objects.InPool(pool))
	env.ExpectApplied(class, pool)
	env.EventuallyExpectCondition(pool, "Ready", "True", "")
	env.ExpectApplied(app)
	env.EventuallyExpectReady(app)
	Expect(env.Controller.Ready(env.Context)).To(Succeed())
}
