package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const module = "github.com/karpenter-lifecycle/karpenter-lifecycle"

var _ = Describe("Outside the checkout", func() {
	It("the archive has a working controller and plugin", func() {
		makeRelease("archives")
		name := fmt.Sprintf("karpenter-lifecycle_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
		content, err := os.ReadFile(filepath.Join(dist, name))
		Expect(err).NotTo(HaveOccurred())
		Expect(os.ReadFile(filepath.Join(dist, "checksums.txt"))).To(ContainSubstring("%x  %s", sha256.Sum256(content), name))

		controller, plugin := programsIn(unpack(filepath.Join(dist, name)))
		expectWorking("archive", controller, plugin)
		expectVersions(controller, plugin)
	})

	It("go install from a git URL gives a working controller and plugin", func() {
		bin := GinkgoT().TempDir()
		run(env.Root, nil, "go", "mod", "download") // A build fetches less of the module graph than go install reads.
		goCommand := filepath.Join(run(env.Root, nil, "go", "env", "GOROOT"), "bin", "go")
		// Our module comes from git, and the others from what this machine has downloaded. Nothing can reach the network.
		run(bin, []string{
			"GOBIN=" + bin, "GOTOOLCHAIN=local", "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false -modcacherw", "GOMODCACHE=" + GinkgoT().TempDir(),
			"GOPROXY=file://" + run(env.Root, nil, "go", "env", "GOMODCACHE") + "/cache/download", "GOSUMDB=off", "GONOPROXY=" + module,
			"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://" + taggedCopy() + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		}, goCommand, "install", "-ldflags", "-s -w", module+"/cmd/controller@"+version, module+"/cmd/kubectl-karpenter@"+version)

		controller, plugin := programsIn(bin)
		expectWorking("installed", controller, plugin)
		expectVersions(controller, plugin)
	})

	It("another program adds our controllers to its own operator", func() {
		operator := filepath.Join(GinkgoT().TempDir(), "operator")
		run(env.Root, []string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", operator, "./examples/operator")
		expectWorking("example", operator, builtPlugin())
		Expect(env.Controller.Log()).To(MatchRegexp(`example saw drift.*DriftRequested`))
	})
})

// taggedCopy is a repository of the checkout as it stands, committed or not.
func taggedCopy() string {
	GinkgoHelper()
	repository := GinkgoT().TempDir()
	isolated := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	git := func(args ...string) {
		GinkgoHelper()
		run(env.Root, isolated, "git", append([]string{"--git-dir", repository, "--work-tree", env.Root, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	run(repository, isolated, "git", "init", "--bare")
	git("add", "--all")
	git("commit", "--message", version)
	git("tag", version)
	return repository
}
