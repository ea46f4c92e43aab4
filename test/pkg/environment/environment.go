// Package environment is a sandbox for end-to-end suites and benchmarks: its methods fail the test instead of returning errors.
package environment

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/process"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const (
	// Timeouts are generous because suites run side by side. A passing test never waits them out.
	suiteTimeout     = 3 * time.Minute
	sharedTimeout    = 5 * time.Minute
	benchmarkTimeout = 20 * time.Minute

	suitePollInterval     = 250 * time.Millisecond
	sharedPollInterval    = time.Second
	benchmarkPollInterval = time.Second
	consistentlyDuration  = 3 * time.Second
	logTailLines          = 60
)

// Environment is a running sandbox, and the Gomega that its failures go to.
type Environment struct {
	*sandbox.Sandbox
	gomega.Gomega
	// Context ends when the sandbox stops.
	Context context.Context

	options sandbox.Options
}

// running holds the environments that RunSuite checks after each spec.
var running sync.Map

// RunSuite runs a package's specs. A spec fails if the controller exited by itself, and a failure shows the end of the logs.
func RunSuite(t *testing.T, name string) {
	t.Helper()
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(suiteTimeout)
	gomega.SetDefaultEventuallyPollingInterval(suitePollInterval)
	gomega.SetDefaultConsistentlyDuration(consistentlyDuration)
	gomega.SetDefaultConsistentlyPollingInterval(suitePollInterval)
	ginkgo.JustAfterEach(func() {
		for key := range running.Range {
			if env, ok := key.(*Environment); ok {
				env.afterSpec()
			}
		}
	})
	ginkgo.RunSpecs(t, name)
}

// Start runs a sandbox until the end of the Ginkgo suite, ordered container or spec whose set-up calls it.
func Start(options sandbox.Options) *Environment {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithCancel(context.Background())
	ginkgo.DeferCleanup(cancel)
	options.Progress = ginkgo.GinkgoWriter
	s, err := sandbox.Start(ctx, options)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	env := &Environment{Sandbox: s, Gomega: gomega.Default, Context: ctx, options: options}
	running.Store(env, nil)
	ginkgo.DeferCleanup(func() error {
		running.Delete(env)
		cancel()
		return s.Stop()
	})
	return env
}

// StartBenchmark runs a sandbox until the end of a benchmark.
func StartBenchmark(b *testing.B, options sandbox.Options) *Environment {
	b.Helper()
	return startFor(b, newGomega(b, benchmarkTimeout, benchmarkPollInterval), options)
}

// StartTest runs a sandbox until the end of a plain Go test, whose subtests can share it at the same time, as specs cannot.
func StartTest(t *testing.T, options sandbox.Options) *Environment {
	t.Helper()
	return startFor(t, newGomega(t, sharedTimeout, sharedPollInterval), options)
}

// For returns the same sandbox, with its failures going to a subtest.
func (env *Environment) For(t *testing.T) *Environment {
	return &Environment{Sandbox: env.Sandbox, Gomega: newGomega(t, sharedTimeout, sharedPollInterval), Context: env.Context, options: env.options}
}

func newGomega(tb testing.TB, timeout, interval time.Duration) gomega.Gomega {
	g := gomega.NewWithT(tb)
	g.SetDefaultEventuallyTimeout(timeout)
	g.SetDefaultEventuallyPollingInterval(interval)
	g.SetDefaultConsistentlyPollingInterval(interval)
	return g
}

func startFor(tb testing.TB, g gomega.Gomega, options sandbox.Options) *Environment {
	tb.Helper()
	s, err := sandbox.Start(tb.Context(), options)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	env := &Environment{Sandbox: s, Gomega: g, Context: tb.Context(), options: options}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(env.logTails())
		}
		crash := s.Crash()
		g.Expect(s.Stop()).To(gomega.Succeed())
		g.Expect(crash).NotTo(gomega.HaveOccurred())
	})
	return env
}

// KillController ends the controller with SIGKILL. It stays down until StartController.
func (env *Environment) KillController() {
	env.succeed(env.Crash())
	env.Controller.Kill()
}

// StopController ends the controller with SIGTERM. It stays down until StartController.
func (env *Environment) StopController() {
	env.succeed(env.Crash())
	env.Controller.Stop()
}

// StartController returns when the controller is ready and leading.
func (env *Environment) StartController() {
	env.succeed(env.Crash())
	env.succeed(env.Controller.Start(env.Context))
}

// RestartController kills the controller and starts it again.
func (env *Environment) RestartController() {
	env.KillController()
	env.StartController()
}

// RestartAPIServer returns when the API server is back, and so is the controller if it was running.
func (env *Environment) RestartAPIServer() {
	env.succeed(env.Crash())
	env.succeed(env.Sandbox.RestartAPIServer(env.Context))
}

// RunControllerInPod ties the controller's life to a pod of upstream's Deployment. See sandbox.Controller.RunInPod.
func (env *Environment) RunControllerInPod(replicas int) {
	env.succeed(env.Controller.RunInPod(env.Context, replicas))
}

// RunControllerOutsideCluster undoes RunControllerInPod.
func (env *Environment) RunControllerOutsideCluster() {
	env.succeed(env.Controller.RunOutsideCluster(env.Context))
}

// ControllerPod is the pod that the controller is running as, or nil.
func (env *Environment) ControllerPod() *corev1.Pod {
	return env.Controller.Pod()
}

// Metric adds up the controller's series that have these labels. It is zero if there are none.
func (env *Environment) Metric(name string, labels map[string]string) float64 {
	metrics, err := env.Controller.Metrics(env.Context)
	env.succeed(err)
	return metrics.Sum(name, labels)
}

// Plugin runs kubectl-karpenter as the administrator, and returns all that it printed.
func (env *Environment) Plugin(args ...string) (string, error) {
	return env.Sandbox.Plugin(env.Context, args...)
}

// Kubectl runs kubectl as the administrator, and returns all that it printed.
func (env *Environment) Kubectl(args ...string) (string, error) {
	return env.Sandbox.Kubectl(env.Context, args...)
}

// Helm runs helm as the administrator, and returns all that it printed.
func (env *Environment) Helm(args ...string) (string, error) {
	return env.Sandbox.Helm(env.Context, args...)
}

// InstallChart installs or upgrades our chart with Helm.
func (env *Environment) InstallChart() error {
	return env.Sandbox.InstallChart(env.Context)
}

// UninstallChart removes our chart's roles. The chart keeps its CRDs.
func (env *Environment) UninstallChart() error {
	return env.Sandbox.UninstallChart(env.Context)
}

func (env *Environment) afterSpec() {
	if ginkgo.CurrentSpecReport().Failed() {
		ginkgo.GinkgoWriter.Println(env.logTails())
	}
	if crash := env.Crash(); crash != nil {
		env.Controller.Kill() // The crash is this spec's failure, not that of every later one.
		ginkgo.Fail(crash.Error())
	}
}

func (env *Environment) logTails() string {
	return "--- controller ---\n" + process.Tail(env.Controller.LogPath(), logTailLines) +
		"\n--- kubelet ---\n" + process.Tail(env.KubeletLogPath(), logTailLines)
}

// succeed blames the caller of the method that calls it.
func (env *Environment) succeed(err error) {
	env.ExpectWithOffset(2, err).NotTo(gomega.HaveOccurred())
}
