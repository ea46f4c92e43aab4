package checks_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// These tests run on synctest's clock, which also fails them if a goroutine outlives the last check.

type sourceFunc func(context.Context, measurement.Nodes) measurement.Result

func (f sourceFunc) Measure(ctx context.Context, nodes measurement.Nodes) measurement.Result {
	return f(ctx, nodes)
}

func newRunner(source sourceFunc) *checks.Runner {
	return checks.NewRunner(clock.RealClock{}, func(v1alpha1.HealthCheck) checks.Source { return source })
}

func request(stage, node string) checks.Request {
	return checks.Request{
		Scope: measurement.Scope{Stage: stage}, Nodes: measurement.Nodes{Candidate: []string{node}},
		Checks: []v1alpha1.HealthCheck{get("http://smoke"), get("http://smoke"), {Name: "invalid"}},
	}
}

func after(d time.Duration, runner *checks.Runner, stage string) []measurement.Result {
	time.Sleep(d)
	synctest.Wait()
	return runner.Results()[measurement.Scope{Stage: stage}.ID(get("http://smoke"))]
}

func TestRunnerMeasuresWhatIsWantedOnItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		runner := newRunner(func(_ context.Context, nodes measurement.Nodes) measurement.Result {
			return measurement.Failed("%s", nodes.Candidate[0])
		})
		runner.Want(request("canary", "a"))
		g.Expect(after(0, runner, "canary")).To(HaveExactElements(HaveField("Time", time.Now())))
		g.Expect(runner.Results()).To(HaveLen(1))
		g.Expect(runner.Updated()).To(Receive())

		runner.Want(request("canary", "b"))
		g.Expect(after(59*time.Second, runner, "canary")).To(HaveLen(1))
		g.Expect(runner.Updated()).NotTo(Receive())
		g.Expect(after(time.Second, runner, "canary")).To(HaveExactElements(HaveField("Message", "a"), HaveField("Message", "b")))
		g.Expect(after(24*time.Hour, runner, "canary")).To(And(HaveLen(100), ContainElement(HaveField("Time", time.Now()))))

		runner.Want(request("batch", "c"))
		g.Expect(after(0, runner, "canary")).To(BeEmpty())
		g.Expect(after(0, runner, "batch")).To(HaveExactElements(HaveField("Message", "c")))
		runner.Want()
		g.Expect(runner.Results()).To(BeEmpty())
	})
}

func TestRunnerNeverWaitsForASource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := NewWithT(t), time.Now()
		runner := newRunner(func(ctx context.Context, _ measurement.Nodes) measurement.Result {
			<-ctx.Done()
			return measurement.Unknown("%s", ctx.Err())
		})
		runner.Want(request("canary", "a"))
		g.Expect(after(0, runner, "canary")).To(BeEmpty())
		runner.Want()
		runner.Want(request("canary", "a"))
		g.Expect(after(0, runner, "canary")).To(BeEmpty())
		g.Expect(runner.Updated()).NotTo(Receive())
		g.Expect(time.Now()).To(Equal(began))

		g.Expect(after(measurement.Timeout, runner, "canary")).To(HaveExactElements(HaveField("Message", "context deadline exceeded")))
		runner.Want()
	})
}
