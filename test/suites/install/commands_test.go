package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/tools"
)

var shellBlock = regexp.MustCompile("(?ms)^ *```(?:sh|bash|shell)\n(.*?)^ *```$")

// describeCommands runs every shell block of two pages as it is written, from stock Karpenter and back to it.
// Only make does not act: it checks its targets, and the release suite runs them.
func describeCommands() {
	var home, upstreamChart, stock string
	installed := func() (string, error) {
		return env.Helm("get", "manifest", "karpenter", "--namespace", objects.Namespace)
	}

	// follow returns what upstream's chart had installed after each block.
	follow := func(page string) (manifests []string) {
		blocks := shellBlock.FindAllStringSubmatch(string(lo.Must(os.ReadFile(filepath.Join(env.Root, page)))), -1)
		Expect(blocks).NotTo(BeEmpty())
		for _, block := range blocks {
			By(block[1])
			// With -e alone, a failure before && would pass.
			shell := env.Command(env.Context, "/bin/sh", "-ec", strings.ReplaceAll(block[1], " && ", "\n"))
			shell.Dir, shell.Stdin = home, strings.NewReader("y\n")
			shell.Env = append(shell.Env, "HOME="+home, "PATH="+filepath.Join(home, ".local", "bin")+":"+filepath.Join(home, "programs"),
				"MAKEFLAGS=--dry-run", "KARPENTER_CHART="+upstreamChart, "KARPENTER_VERSION=1.15.3")
			output, err := shell.CombinedOutput()
			Expect(err).NotTo(HaveOccurred(), "%s:\n%s\n%s", page, block[1], output)
			manifests = append(manifests, lo.Must(installed()))
		}
		return manifests
	}

	BeforeAll(func() {
		home = newCheckout()
		upstreamChart = filepath.Join(lo.Must(tools.ModuleDir(env.Context, env.Root, tools.ProviderModule)), "charts", "karpenter")
		// The sandbox runs the controller itself, so the release has no pods.
		Expect(env.Helm("install", "karpenter", upstreamChart, "--namespace", objects.Namespace, "--take-ownership",
			"--set", "replicas=0,settings.clusterName="+objects.ClusterName+",settings.featureGates.staticCapacity=true")).To(ContainSubstring("deployed"))
		stock = lo.Must(installed())
		class := objects.NodeClass("default")
		pool := objects.NodePool("default", class)
		env.ExpectApplied(class, pool)
		DeferCleanup(func() {
			env.ExpectDeleted(pool, class)
			env.EventuallyExpectGone(pool, class)
			Expect(env.Kubectl("delete", "deployment,poddisruptionbudget", "karpenter", "--namespace", objects.Namespace)).NotTo(BeEmpty())
		})
	})

	const ourImage = "image: registry.example.com/karpenter-lifecycle:"

	It("gets our image and chart from the README", func() {
		Expect(stock).NotTo(ContainSubstring(ourImage))
		Expect(follow("README.md")).To(ContainElement(ContainSubstring(ourImage)))
		Expect(env.Kubectl("get", "crds")).To(ContainSubstring("driftpolicies"))
	})

	It("is left with stock as it was by the install page", func() {
		Expect(os.RemoveAll(filepath.Join(home, ".local"))).To(Succeed())
		Expect(follow("docs/install.md")).To(ContainElement(ContainSubstring(ourImage)))
		Expect(installed()).To(Equal(stock))
		Expect(env.Kubectl("get", "crds")).NotTo(ContainSubstring("lifecycle"))
	})
}

// newCheckout returns a home directory that is also a checkout in which make has run. It has few programs, so that a
// command which needs another fails, and none can reach beyond the sandbox.
func newCheckout() string {
	home := GinkgoT().TempDir()
	links := map[string]string{
		"bin/kubectl-karpenter":      lo.Must(tools.Program(env.Context, env.Root, "kubectl-karpenter", GinkgoWriter)),
		"dist/karpenter-values.yaml": filepath.Join(env.Root, "charts", "karpenter-values.yaml"),
		"programs/helm":              env.Tools.Helm,
		"programs/kubectl":           env.Tools.Kubectl,
	}
	for _, name := range []string{"Makefile", "charts", "examples", "hack"} {
		links[name] = filepath.Join(env.Root, name)
	}
	for _, name := range []string{"cat", "cut", "git", "install", "make", "mkdir"} {
		links["programs/"+name] = lo.Must(exec.LookPath(name))
	}
	for link, target := range links {
		Expect(os.MkdirAll(filepath.Dir(filepath.Join(home, link)), 0o700)).To(Succeed())
		Expect(os.Symlink(target, filepath.Join(home, link))).To(Succeed())
	}
	return home
}
