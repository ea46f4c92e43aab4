package requesteddrift_test

import (
	"context"
	"errors"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/cloudprovider/requesteddrift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/driftfixture"
)

const key = apis.DriftRequestedAnnotationKey

var errAWS = errors.New("throttled")

type aws struct {
	cloudprovider.CloudProvider
	reason cloudprovider.DriftReason
	err    error
}

func (a aws) IsDrifted(context.Context, *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	return a.reason, a.err
}

func (a aws) Create(context.Context, *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	return &karpv1.NodeClaim{}, nil
}

func decorate(t *testing.T, inner aws, c *driftfixture.Cluster) (cloudprovider.CloudProvider, workqueue.TypedInterface[reconcile.Request]) {
	alarms, woken := requesteddrift.NewAlarms(c.Clock), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(woken.ShutDown)
	NewWithT(t).Expect(alarms.Start(t.Context(), woken)).To(Succeed())
	return requesteddrift.Decorate(inner, c, c.Clock, c, alarms), woken
}

func TestARequestStandsWhenAWSFails(t *testing.T) {
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
	provider, _ := decorate(t, aws{err: errAWS}, c)
	node, nodeClaim := c.AddNode("a", "")
	g.Expect(provider.IsDrifted(t.Context(), nodeClaim)).Error().To(MatchError(errAWS))

	c.Annotate(node, key, "kernel")
	g.Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEquivalentTo(apis.DriftReasonRequested))
	g.Expect(c.Events).To(ContainElement(`DriftRequested: Drift was requested by Node/a with karpenter.sh/drift-requested="kernel"`))
}

func TestAWithdrawalStandsWhenAWSFails(t *testing.T) {
	c := driftfixture.New(interceptor.Funcs{})
	provider, _ := decorate(t, aws{err: errAWS}, c)
	_, nodeClaim := c.AddNode("a", apis.DriftReasonRequested)
	NewWithT(t).Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEmpty())
}

func TestAFailedReadIsNotAWithdrawal(t *testing.T) {
	errRead := errors.New("timed out")
	c := driftfixture.New(interceptor.Funcs{Get: func(ctx context.Context, inner client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
		if _, ok := object.(*awsv1.EC2NodeClass); ok {
			return errRead
		}
		return inner.Get(ctx, key, object)
	}})
	provider, _ := decorate(t, aws{}, c)
	_, nodeClaim := c.AddNode("a", apis.DriftReasonRequested)
	NewWithT(t).Expect(provider.IsDrifted(t.Context(), nodeClaim)).Error().To(MatchError(errRead))
}

func TestTextThatHasLostItsDateIsNotAWithdrawal(t *testing.T) {
	for _, onClass := range []bool{false, true} {
		g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
		provider, _ := decorate(t, aws{}, c)
		_, covered := c.AddNode("a", apis.DriftReasonRequested)
		_, replacement := c.AddNode("b", "")
		c.Annotate(lo.Ternary[client.Object](onClass, c.Class, c.Pool), key, "kernel")
		g.Expect(provider.IsDrifted(t.Context(), covered)).To(BeEquivalentTo(apis.DriftReasonRequested))
		g.Expect(provider.IsDrifted(t.Context(), replacement)).To(BeEmpty())
	}
}

func TestOtherDriftShowsThroughWhatIsNotYetARequest(t *testing.T) {
	for _, value := range []string{"2026-12-31", "false", "2027-01-01T00:00:00Z"} {
		c := driftfixture.New(interceptor.Funcs{})
		provider, _ := decorate(t, aws{reason: "AMIDrift"}, c)
		node, nodeClaim := c.AddNode("a", apis.DriftReasonRequested)
		c.Annotate(node, key, value)
		NewWithT(t).Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEquivalentTo("AMIDrift"), value)
	}
}

func TestATimeToComeWakesUpstream(t *testing.T) {
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
	provider, woken := decorate(t, aws{}, c)
	_, nodeClaim := c.AddNode("a", "")
	c.Annotate(c.Class, key, "2026-12-25T12:01:00Z")
	g.Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEmpty())
	g.Consistently(woken.Len).Should(BeZero())

	c.Clock.Step(time.Minute)
	g.Eventually(woken.Len, time.Minute).Should(Equal(1))
	g.Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEquivalentTo(apis.DriftReasonRequested))
}

func TestARequestSparesAReplacementFromTheSameSecond(t *testing.T) {
	g, c := NewWithT(t), driftfixture.New(interceptor.Funcs{})
	provider, _ := decorate(t, aws{}, c)
	_, nodeClaim := c.AddNode("a", "")
	nodeClaim.CreationTimestamp = metav1.NewTime(driftfixture.Start)
	g.Expect(provider.Create(t.Context(), nodeClaim)).To(HaveField("Annotations", BeEmpty()), "with no request, a launch is as stock")

	c.Annotate(c.Pool, key, "2026-12-25T12:00:00Z")
	c.Clock.Step(300 * time.Millisecond)
	created, err := provider.Create(t.Context(), nodeClaim)
	g.Expect(err).NotTo(HaveOccurred())
	nodeClaim.Annotations = created.Annotations
	g.Expect(provider.IsDrifted(t.Context(), nodeClaim)).To(BeEmpty())
}
