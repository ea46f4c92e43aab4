package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet/bootstrap"
)

const (
	// leaseInterval is longer than a real kubelet's, to save CPU. The control plane's grace period allows for it.
	leaseInterval = time.Minute
	retryInterval = time.Second
	rebootTime    = 5 * time.Second
)

// A boot is the progress of one instance.
type boot struct {
	started, joined, retryAt time.Time
	// node is the Node as it was created, and nil before that.
	node  *corev1.Node
	lease *coordinationv1.Lease
	// reboots have been noticed, and the node is down until the last is over.
	reboots     int
	downUntil   time.Time
	postedReady bool
	failed      bool
	finished    bool
	// postedConditions are those that symptoms have set.
	postedConditions conditions
}

func (k *Kubelet) followInstances(ctx context.Context) {
	for _, instance := range k.options.Instances() {
		b := k.boots[instance.ID]
		if b == nil {
			b = &boot{started: time.Now()}
			k.boots[instance.ID] = b
		}
		if err := k.follow(ctx, instance, b); err != nil && ctx.Err() == nil {
			k.options.Log.Error("will retry", "instance", instance.ID, "error", err)
			b.retryAt = time.Now().Add(retryInterval)
		}
	}
}

func (k *Kubelet) follow(ctx context.Context, instance Instance, b *boot) error {
	switch {
	case b.finished, time.Now().Before(b.retryAt):
		return nil
	case b.node == nil:
		return k.join(ctx, instance, b)
	case !instance.Running():
		return k.leave(ctx, b)
	}
	k.failIfDue(instance, b)
	m, _ := k.machine(b.node.Name)
	if m.gone {
		return nil
	}
	if instance.Reboots > b.reboots {
		b.reboots, b.downUntil = instance.Reboots, time.Now().Add(rebootTime)
	}
	if err := k.postReady(ctx, b, !m.notReady && time.Now().After(b.downUntil)); err != nil {
		return err
	}
	if err := k.postConditions(ctx, b, m); err != nil {
		return err
	}
	return k.renewLease(ctx, b)
}

func (k *Kubelet) failIfDue(instance Instance, b *boot) {
	k.mu.Lock()
	after, failing := k.failAfter, k.failing
	k.mu.Unlock()
	if !b.failed && failing != nil && time.Since(b.joined) >= after && failing(instance) {
		b.failed = true
		k.SetReady(b.node.Name, false)
	}
}

func (k *Kubelet) join(ctx context.Context, instance Instance, b *boot) error {
	k.mu.Lock()
	delay, keepOut := k.bootDelay, k.keepOut
	k.mu.Unlock()
	if !instance.Running() || time.Since(b.started) < delay || (keepOut != nil && keepOut(instance)) {
		return nil
	}
	registration, err := bootstrap.Parse(string(instance.UserData))
	if instance.Broken {
		err = fmt.Errorf("the image %s is broken", instance.ImageID)
	}
	if err != nil {
		k.options.Log.Warn("will never join", "instance", instance.ID, "error", err)
		b.finished = true
		return nil
	}
	node := newNode(instance, registration, k.options.Version)
	// A pod can be bound before Create returns.
	k.mu.Lock()
	k.machines[node.Name] = machine{instanceID: instance.ID, imageID: instance.ImageID, userData: instance.UserData, symptoms: instance.Symptoms}
	k.mu.Unlock()
	nodes := k.options.Client.CoreV1().Nodes()
	created, err := nodes.Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // The reply to an earlier attempt was lost.
		created, err = nodes.Get(ctx, node.Name, metav1.GetOptions{})
	}
	if err != nil {
		return fmt.Errorf("creating node, %w", err)
	}
	b.node, b.joined, b.postedReady = created, time.Now(), true
	return k.renewLease(ctx, b)
}

// leave does at once what takes a real cluster about a minute: the node turns NotReady, and it and its pods are deleted.
func (k *Kubelet) leave(ctx context.Context, b *boot) error {
	k.updateMachine(b.node.Name, func(m *machine) { m.gone = true })
	if err := k.postReady(ctx, b, false); err != nil {
		return err
	}
	if err := k.options.Client.CoreV1().Nodes().Delete(ctx, b.node.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting node, %w", err)
	}
	b.finished = true
	return nil
}

func (k *Kubelet) postReady(ctx context.Context, b *boot, ready bool) error {
	if ready == b.postedReady {
		return nil
	}
	condition, err := json.Marshal(readyCondition(ready))
	if err != nil {
		return fmt.Errorf("encoding condition, %w", err)
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, condition)
	if ready {
		patch = fmt.Appendf(nil, `{"status":{"conditions":[%s],"nodeInfo":{"bootID":%q}}}`, condition, bootID(InstanceID(b.node), b.reboots))
	}
	_, err = k.options.Client.CoreV1().Nodes().Patch(ctx, b.node.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("posting node status, %w", err)
	}
	b.postedReady = ready
	return nil
}

func (k *Kubelet) renewLease(ctx context.Context, b *boot) error {
	if b.lease != nil && time.Since(b.lease.Spec.RenewTime.Time) < leaseInterval {
		return nil
	}
	leases, lease := k.options.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease), newLease(b.node)
	var err error
	if b.lease == nil {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, lease.Spec.RenewTime.UTC().Format(metav1.RFC3339Micro))
		_, err = leases.Patch(ctx, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		b.lease = nil
		return fmt.Errorf("renewing lease, %w", err)
	}
	b.lease = lease
	return nil
}
