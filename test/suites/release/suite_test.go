// Package release_test runs what a release publishes, the way that it reaches a user.
package release_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

const (
	version = "v0.99.0"
	// Each other platform would cost a cold build, and could not be run here.
	platform = runtime.GOOS + "/" + runtime.GOARCH
)

var (
	env  *environment.Environment
	dist string
)

func TestRelease(t *testing.T) { environment.RunSuite(t, "Release") }

var _ = BeforeSuite(func() {
	env = environment.Start(sandbox.Options{ControllerStopped: true})
	dist = GinkgoT().TempDir()
})

// run returns a program's standard output.
func run(dir string, variables []string, program string, args ...string) string {
	GinkgoHelper()
	var stderr bytes.Buffer
	command := exec.CommandContext(env.Context, program, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), variables...), &stderr
	stdout, err := command.Output()
	Expect(err).NotTo(HaveOccurred(), "%s\n%s", command, &stderr)
	return strings.TrimSpace(string(stdout))
}

func makeRelease(args ...string) {
	GinkgoHelper()
	run(env.Root, nil, "make", append(args, "VERSION="+version, "DIST="+dist, "PLATFORMS="+platform)...)
}

// expectWorking has a controller launch a node, and replace it when a plugin asks.
func expectWorking(name, controller, plugin string) {
	GinkgoHelper()
	env.Controller.Configure(sandbox.ControllerOptions{Binary: controller})
	env.RestartController()
	DeferCleanup(env.KillController)

	class := objects.NodeClass(name)
	pool := objects.NodePool(name, class)
	app := objects.Deployment(name, 1, objects.InPool(pool))
	env.ExpectApplied(class, pool, app)
	old := env.EventuallyExpectNodes(objects.InPool(pool), 1)[0]

	run(env.Dir, []string{"KUBECONFIG=" + env.Kubeconfig, "HOME=" + env.Dir}, plugin, "drift", "node/"+old.Name)
	env.EventuallyExpectGone(&old)
	env.EventuallyExpectReady(app)
}

func expectVersions(programs ...string) {
	GinkgoHelper()
	provider := run(env.Root, nil, "go", "list", "-m", "-f", "{{.Version}}", tools.ProviderModule)
	for _, program := range programs {
		Expect(run(env.Dir, nil, program, "--version")).To(HavePrefix("karpenter-lifecycle %s (karpenter-provider-aws %s,", version, provider))
	}
	Expect(env.Metric("karpenter_lifecycle_build_info", map[string]string{"version": version, "provider_version": provider})).To(BeEquivalentTo(1))
	Expect(env.Metric("karpenter_build_info", map[string]string{"version": strings.TrimPrefix(provider, "v")})).To(BeEquivalentTo(1))
}

func builtPlugin() string {
	GinkgoHelper()
	plugin, err := tools.Program(env.Context, env.Root, "kubectl-karpenter", GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return plugin
}

func unpack(archive string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	run(dir, nil, "tar", "-xpf", archive)
	return dir
}

func programsIn(dir string) (controller, plugin string) {
	return filepath.Join(dir, "controller"), filepath.Join(dir, "kubectl-karpenter")
}
