// Package requesteddrift makes upstream see a request as one more cause of drift.
package requesteddrift

import (
	"context"
	"errors"
	"fmt"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"
	nodeclaimutils "sigs.k8s.io/karpenter/pkg/utils/nodeclaim"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

type decorator struct {
	cloudprovider.CloudProvider
	kubeClient client.Client
	clock      clock.PassiveClock
	recorder   events.Recorder
	alarms     *Alarms
}

// Decorate adds requests to the causes of drift that inner knows. It sets alarms for requests whose time is to come.
func Decorate(inner cloudprovider.CloudProvider, kubeClient client.Client, clk clock.PassiveClock, recorder events.Recorder, alarms *Alarms) cloudprovider.CloudProvider {
	return &decorator{CloudProvider: inner, kubeClient: kubeClient, clock: clk, recorder: recorder, alarms: alarms}
}

// IsDrifted looks for a request first, because AWS's check can fail for causes of its own.
func (d *decorator) IsDrifted(ctx context.Context, nodeClaim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	shared, sharedErr := d.sharedRequests(ctx, nodeClaim)
	nodes, nodesErr := nodeclaimutils.AllNodesForNodeClaim(ctx, d.kubeClient, nodeClaim)
	var own []drift.Request
	// Without the pool, a request cannot be told from a value that the template handed down.
	if shared.nodePool != nil {
		own = drift.RequestsOnNode("NodeClaim", nodeClaim, shared.nodePool)
		for _, node := range nodes {
			own = append(own, drift.RequestsOnNode("Node", node, shared.nodePool)...)
		}
	}

	now := d.clock.Now()
	verdict := drift.Evaluate(nodeClaim, append(own, shared.requests...), now)
	if verdict.Cause != nil {
		d.announce(nodeClaim, nodes, *verdict.Cause)
		return apis.DriftReasonRequested, nil
	}
	// Text that has yet to be dated is no withdrawal. Clearing the condition until then would restart force.after and undo cordons.
	if shared.undated && driftedOnRequest(nodeClaim) {
		return apis.DriftReasonRequested, nil
	}
	if !verdict.Next.IsZero() {
		d.alarms.set(nodeClaim.Name, verdict.Next.Sub(now))
	}
	// On an error upstream leaves the condition as it is, and with no reason and no error it clears it.
	reason, err := d.CloudProvider.IsDrifted(ctx, nodeClaim)
	switch {
	case reason != "":
		return reason, err
	case driftedOnRequest(nodeClaim):
		// A failure in AWS must not keep a withdrawn request alive. It is reported by the next evaluation.
		return "", errors.Join(sharedErr, nodesErr)
	default:
		return "", errors.Join(err, sharedErr, nodesErr)
	}
}

func driftedOnRequest(nodeClaim *karpv1.NodeClaim) bool {
	return driftedFor(nodeClaim, apis.DriftReasonRequested)
}

func driftedFor(nodeClaim *karpv1.NodeClaim, reason string) bool {
	drifted := nodeClaim.StatusConditions(status.WithObservedOnly()).Get(karpv1.ConditionTypeDrifted)
	return drifted.IsTrue() && drifted.Reason == reason
}

// Create keeps a request from replacing its own replacements. A NodeClaim created in the same second as a request,
// or under an API server whose clock is behind ours, looks older than the request. Such a claim gets its launch time.
func (d *decorator) Create(ctx context.Context, nodeClaim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	began := d.clock.Now()
	// A failed read must not stop a launch. At worst the node is replaced once more.
	shared, _ := d.sharedRequests(ctx, nodeClaim)
	created, err := d.CloudProvider.Create(ctx, nodeClaim)
	if err == nil && drift.Evaluate(nodeClaim, shared.requests, began).Cause != nil {
		metav1.SetMetaDataAnnotation(&created.ObjectMeta, apis.LaunchedAtAnnotationKey, began.UTC().Format(time.RFC3339Nano))
	}
	return created, err
}

// groupRequests are the requests on a NodeClaim's pool and class.
type groupRequests struct {
	// nodePool is nil if it cannot be read.
	nodePool *karpv1.NodePool
	requests []drift.Request
	// undated says that the pool or the class has text with no record of when it was first seen.
	undated bool
}

func (g *groupRequests) add(kind string, object metav1.Object) {
	g.requests = append(g.requests, drift.RequestsOnGroup(kind, object)...)
	g.undated = g.undated || drift.AwaitsSighting(object.GetAnnotations())
}

// sharedRequests returns as much as it can read.
func (d *decorator) sharedRequests(ctx context.Context, nodeClaim *karpv1.NodeClaim) (groupRequests, error) {
	nodePool, nodeClass := &karpv1.NodePool{}, &awsv1.EC2NodeClass{}
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Labels[karpv1.NodePoolLabelKey]}, nodePool); err != nil {
		return groupRequests{}, client.IgnoreNotFound(fmt.Errorf("getting nodepool, %w", err))
	}
	shared := groupRequests{nodePool: nodePool}
	shared.add("NodePool", nodePool)
	if err := d.kubeClient.Get(ctx, client.ObjectKey{Name: nodeClaim.Spec.NodeClassRef.Name}, nodeClass); err != nil {
		return shared, client.IgnoreNotFound(fmt.Errorf("getting ec2nodeclass, %w", err))
	}
	shared.add("EC2NodeClass", nodeClass)
	return shared, nil
}

// announce says what asked. The condition cannot, because upstream repeats its reason as its message.
func (d *decorator) announce(nodeClaim *karpv1.NodeClaim, nodes []*corev1.Node, cause drift.Request) {
	if driftedOnRequest(nodeClaim) {
		return
	}
	d.recorder.Publish(requestedEvent(nodeClaim, cause))
	for _, node := range nodes {
		d.recorder.Publish(requestedEvent(node, cause))
	}
}

func requestedEvent(object client.Object, cause drift.Request) events.Event {
	return events.Event{
		InvolvedObject: object,
		Type:           corev1.EventTypeNormal,
		Reason:         apis.DriftReasonRequested,
		Message:        "Drift was requested by " + cause.String(),
		DedupeValues:   []string{string(object.GetUID()), cause.String()},
	}
}
