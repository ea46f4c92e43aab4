package optional

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// cluster serves Namespaces as though they were a kind whose CRD and role come and go.
type cluster struct {
	client.WithWatch
	kind *Kind[*corev1.Namespace]

	mu        sync.Mutex
	installed bool
	listErr   error
	events    []string
}

func startCluster(t *testing.T, installed bool, objects ...client.Object) *cluster {
	c := &cluster{installed: installed}
	c.WithWatch = fake.NewClientBuilder().WithObjects(objects...).WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.listErr != nil {
				return c.listErr
			}
			return inner.List(ctx, list, options...)
		},
	}).Build()
	c.kind = newKind[*corev1.Namespace](corev1.SchemeGroupVersion.WithKind("Namespace"), c, func(context.Context) (bool, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.installed, nil
	})
	c.kind.subscribe(c.record)
	go func() { _ = c.kind.Start(t.Context()) }()
	return c
}

func (c *cluster) record(change change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case change.before == nil:
		c.events = append(c.events, "create "+change.after.GetName())
	case change.after == nil:
		c.events = append(c.events, "delete "+change.before.GetName())
	default:
		c.events = append(c.events, "update "+change.after.GetName())
	}
}

// become changes what the API server answers, and returns the events that follow.
func (c *cluster) become(installed bool, listErr error) []string {
	c.mu.Lock()
	c.installed, c.listErr = installed, listErr
	c.mu.Unlock()
	time.Sleep(watchLifetime + longestPause)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	events := slices.Clone(c.events)
	c.events = nil
	return events
}

func named(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestAbsentIsEmptyAndForbiddenIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx := NewWithT(t), t.Context()
		c := startCluster(t, false, named("a"))
		g.Expect(c.kind.List(ctx)).To(BeEmpty())
		g.Expect(c.kind.Get(ctx, "a")).Error().To(Satisfy(apierrors.IsNotFound))

		g.Expect(c.become(true, nil)).To(ConsistOf("create a"))
		g.Expect(c.kind.List(ctx)).To(HaveLen(1))
		g.Expect(c.become(true, nil)).To(BeEmpty(), "reading afresh is not a change")

		g.Expect(c.become(true, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")))).To(BeEmpty())
		g.Expect(c.kind.List(ctx)).Error().To(MatchError(ContainSubstring("install the karpenter-lifecycle chart")))

		g.Expect(c.become(true, apierrors.NewNotFound(schema.GroupResource{}, ""))).To(BeEmpty())
		g.Expect(c.kind.Get(ctx, "a")).Error().To(And(HaveOccurred(), Not(Satisfy(apierrors.IsNotFound))))

		g.Expect(c.become(true, nil)).To(ConsistOf("create a"), "controllers look again once the kind is readable")
		g.Expect(c.become(false, nil)).To(ConsistOf("delete a"))
		g.Expect(c.kind.List(ctx)).To(BeEmpty())
	})
}

func TestChangesArriveAtOnceAndReadsAreCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx := NewWithT(t), t.Context()
		c := startCluster(t, true)
		synctest.Wait()

		object := named("a")
		g.Expect(c.Create(ctx, object)).To(Succeed())
		object.Labels = map[string]string{"edited": "true"}
		g.Expect(c.Update(ctx, object)).To(Succeed())
		synctest.Wait()

		read, err := c.kind.Get(ctx, "a")
		g.Expect(err).ToNot(HaveOccurred())
		clear(read.Labels)
		g.Expect(c.kind.Get(ctx, "a")).To(HaveField("Labels", HaveKey("edited")))

		g.Expect(c.Delete(ctx, object)).To(Succeed())
		g.Expect(c.become(true, nil)).To(Equal([]string{"create a", "update a", "delete a"}))
	})
}
