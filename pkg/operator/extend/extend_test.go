package extend_test

import (
	"context"
	"testing"

	"github.com/awslabs/operatorpkg/controller"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/operator/extend"
)

// recording registers through controller-runtime's builder, as upstream's controllers do.
type recording struct{ reconciled chan string }

func (r *recording) Register(_ context.Context, mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("recording").WatchesRawSource(enqueue("own")(mgr)).
		Complete(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			r.reconciled <- request.Name
			return reconcile.Result{}, nil
		}))
}

type inert struct{}

func (inert) Register(context.Context, manager.Manager) error { return nil }

func enqueue(name string) func(manager.Manager) source.Source {
	return func(manager.Manager) source.Source {
		return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			request := reconcile.Request{}
			request.Name = name
			queue.Add(request)
			return nil
		})
	}
}

// newManager needs no API server, because nothing here reads an object.
func newManager(g Gomega) manager.Manager {
	mgr, err := manager.New(&rest.Config{Host: "http://127.0.0.1:0"}, manager.Options{
		Metrics: server.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	g.Expect(err).ToNot(HaveOccurred())
	return mgr
}

func TestWatchesAttachAndSurviveReplacement(t *testing.T) {
	g := NewWithT(t)
	replacement := &recording{reconciled: make(chan string, 3)}
	controllers := []controller.Controller{inert{}, extend.WithWatch(&recording{}, enqueue("first"))}
	controllers, err := extend.Replace(controllers, func(*recording) controller.Controller {
		return extend.WithWatch(replacement, enqueue("second"))
	})
	g.Expect(err).ToNot(HaveOccurred())

	mgr := newManager(g)
	g.Expect(controllers[1].Register(t.Context(), mgr)).To(Succeed())
	go func() { _ = mgr.Start(t.Context()) }()

	names := make([]string, 3)
	for i := range names {
		g.Eventually(replacement.reconciled, "1m").Should(Receive(&names[i]))
	}
	g.Expect(names).To(ConsistOf("own", "first", "second"))
}

func TestUpstreamChangesFailLoudly(t *testing.T) {
	g := NewWithT(t)
	keep := func(original *recording) controller.Controller { return original }
	g.Expect(extend.Replace([]controller.Controller{inert{}}, keep)).Error().To(MatchError(ContainSubstring("*extend_test.recording, found 0")))
	g.Expect(extend.Replace([]controller.Controller{&recording{}, &recording{}}, keep)).Error().To(MatchError(ContainSubstring("found 2")))
	g.Expect(extend.WithWatch(inert{}, enqueue("lost")).Register(t.Context(), newManager(g))).To(MatchError(ContainSubstring("found 0")))
}
