// Package kubelet stands in for the kubelets of simulated instances, and for the cloud controller that removes their Nodes.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

const (
	instancePollInterval = 200 * time.Millisecond
	podWorkers           = 4
)

// Instance is a machine in the simulated AWS.
type Instance = simaws.Instance

// Options say what a Kubelet serves.
type Options struct {
	Client kubernetes.Interface
	// Instances lists every instance, including terminated ones.
	Instances func() []Instance
	// Version is the kubelet version that Nodes report.
	Version string
	Log     *slog.Logger
}

// Kubelet turns running instances into Nodes, and runs the pods that are bound to them.
type Kubelet struct {
	options  Options
	nodes    corelisters.NodeLister
	pods     cache.Indexer
	podQueue workqueue.TypedRateLimitingInterface[cache.ObjectName]
	stop     func()

	// boots belongs to the goroutine that follows instances.
	boots map[string]*boot

	mu        sync.Mutex
	machines  map[string]machine // by node name
	drainedAt map[string]time.Time
	bootDelay time.Duration
	keepOut   func(Instance) bool
	failing   func(Instance) bool
	failAfter time.Duration
	rules     []*symptom.Rule
}

// A machine is an instance that has registered as a Node.
type machine struct {
	instanceID, imageID string
	userData            []byte
	symptoms            []symptom.Rule
	notReady, gone      bool
}

// Start runs until Stop. The context bounds only the start itself.
func Start(ctx context.Context, options Options) (*Kubelet, error) {
	factory := informers.NewSharedInformerFactory(options.Client, 0)
	nodes, pods := factory.Core().V1().Nodes(), factory.Core().V1().Pods().Informer()
	k := &Kubelet{
		options:   options,
		nodes:     nodes.Lister(),
		pods:      pods.GetIndexer(),
		podQueue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second)),
		boots:     map[string]*boot{},
		machines:  map[string]machine{},
		drainedAt: map[string]time.Time{},
	}
	if err := errors.Join(k.watchPods(pods), k.watchNodes(nodes.Informer())); err != nil {
		return nil, fmt.Errorf("watching nodes and pods, %w", err)
	}

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	k.stop = func() {
		cancel()
		k.podQueue.ShutDown()
		workers.Wait()
		factory.Shutdown()
	}
	factory.Start(running.Done())
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, nodes.Informer().HasSynced) {
		k.stop()
		return nil, fmt.Errorf("listing nodes and pods, %w", ctx.Err())
	}
	workers.Go(func() { wait.UntilWithContext(running, k.followInstances, instancePollInterval) })
	for range podWorkers {
		workers.Go(func() { k.runPods(running) })
	}
	return k, nil
}

// Stop returns when nothing more will be written.
func (k *Kubelet) Stop() { k.stop() }

// SetBootDelay sets how long an instance runs before it joins. It also applies to instances that are booting now.
func (k *Kubelet) SetBootDelay(delay time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.bootDelay = delay
}

// KeepFromJoining holds back the instances that match, until it is called again. Nil holds back none.
func (k *Kubelet) KeepFromJoining(matches func(Instance) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keepOut = matches
}

// TurnNotReady makes the instances that match go NotReady, once each, when they have been Nodes for a while.
// Nil matches none. SetReady brings a node back.
func (k *Kubelet) TurnNotReady(after time.Duration, matches func(Instance) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.failAfter, k.failing = after, matches
}

// SetReady turns a node and its pods NotReady, or back. The change is posted shortly after.
func (k *Kubelet) SetReady(nodeName string, ready bool) {
	k.updateMachine(nodeName, func(m *machine) { m.notReady = !ready })
}

// ImageOf is the ID of the AMI that a node booted from, even once the node is gone.
func (k *Kubelet) ImageOf(nodeName string) string {
	m, _ := k.machine(nodeName)
	return m.imageID
}

// InstanceID is the ID of a node's instance.
func InstanceID(node *corev1.Node) string {
	return path.Base(node.Spec.ProviderID)
}

func (k *Kubelet) machine(nodeName string) (machine, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	m, ok := k.machines[nodeName]
	return m, ok
}

// updateMachine changes a known machine, and has its pods follow.
func (k *Kubelet) updateMachine(nodeName string, update func(*machine)) {
	k.mu.Lock()
	if m, ok := k.machines[nodeName]; ok {
		update(&m)
		k.machines[nodeName] = m
	}
	k.mu.Unlock()
	for _, pod := range k.podsOn(nodeName) {
		k.podQueue.Add(cache.MetaObjectToName(pod))
	}
}

// watchNodes notices a Node that was deleted while its instance runs. As with a real kubelet, it does not come back.
func (k *Kubelet) watchNodes(informer cache.SharedIndexInformer) error {
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			k.updateMachine(name.Name, func(m *machine) { m.gone = true })
		}
	}})
	return err
}
