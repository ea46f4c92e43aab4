package requesteddrift_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/cloudprovider/requesteddrift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

func TestWhichNodesHaveReachedTheirAge(t *testing.T) {
	const aged, elsewhere = apis.DriftReasonMaxAge, "maxNodeAge: 1h, nodePoolSelector: {matchLabels: {a: b}}"
	for name, tc := range map[string]struct {
		spec, was, want     string
		inner               aws
		unreadable, awaited bool
	}{
		"as old as the limit":        {spec: "maxNodeAge: 1h", want: aged},
		"although AWS fails":         {spec: "maxNodeAge: 1h", inner: aws{err: errAWS}, want: aged},
		"with another cause":         {spec: "maxNodeAge: 1h", inner: aws{reason: "AMIDrift"}, want: "AMIDrift"},
		"in another pool":            {spec: elsewhere},
		"after the limit was raised": {spec: "maxNodeAge: 2h", was: aged, inner: aws{err: errAWS}},
		"after it was removed":       {was: aged},
		"unreadable adds none":       {spec: "maxNodeAge: 1h", unreadable: true},
		"unreadable clears none":     {unreadable: true, was: aged, want: aged},
		"invalid adds none":          {spec: "maxNodeAge: 1h, force: {}"},
		"invalid clears none":        {spec: "maxNodeAge: 1h, force: {}", was: aged, want: aged},
		"while it is recreated":      {spec: elsewhere, awaited: true, was: aged, want: aged},
	} {
		t.Run(name, func(t *testing.T) {
			c := driftfixture.New(interceptor.Funcs{})
			c.AddPolicy("p", tc.spec)
			if tc.unreadable {
				c.Policies.Unreadable = errors.New("forbidden")
			}
			if tc.awaited {
				c.Annotate(c.Pool, apis.GovernedByAnnotationKey, "DriftPolicy/gone")
			}
			_, nodeClaim := c.AddNode("a", tc.was)
			provider := requesteddrift.WithMaxAge(tc.inner, c, c.Policies, c.Clock, requesteddrift.NewAlarms(c.Clock))
			NewWithT(t).Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEquivalentTo(tc.want))
		})
	}
}

func TestAnAgeToComeWakesUpstream(t *testing.T) {
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
	alarms, woken := requesteddrift.NewAlarms(c.Clock), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(woken.ShutDown)
	g.Expect(alarms.Start(t.Context(), woken)).To(Succeed())
	c.AddPolicy("p", "maxNodeAge: 61m")
	_, nodeClaim := c.AddNode("a", "")
	g.Expect(requesteddrift.WithMaxAge(aws{}, c, c.Policies, c.Clock, alarms).IsDrifted(t.Context(), nodeClaim)).To(BeEmpty())
	g.Consistently(woken.Len).Should(BeZero())

	c.Clock.Step(time.Minute)
	g.Eventually(woken.Len, time.Minute).Should(Equal(1))
}
