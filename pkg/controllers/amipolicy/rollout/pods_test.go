package rollout

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/amifamily"
)

var noon = time.Date(2026, 12, 10, 12, 0, 0, 0, time.UTC)

// cluster stands in for the manager's cache, and records each read. Any call but List panics.
type cluster struct {
	client.Client
	controller *Controller
	class      *awsv1.EC2NodeClass
	policy     *v1alpha1.AMIPolicy
	claims     []karpv1.NodeClaim
	nodes      []corev1.Node
	pods       toolscache.Store
	reads      []string
}

func (c *cluster) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	c.reads = append(c.reads, fmt.Sprintf("%T", list))
	// The cache copies each item, though not deeply.
	switch list := list.(type) {
	case *karpv1.NodeClaimList:
		list.Items = append(list.Items, c.claims...)
	case *corev1.NodeList:
		list.Items = append(list.Items, c.nodes...)
	}
	return nil
}

type watchedStore struct {
	toolscache.Store
	cluster *cluster
}

func (s watchedStore) List() []any {
	s.cluster.reads = append(s.cluster.reads, "the store of pods")
	return s.Store.List()
}

type fixedVersion string

func (v fixedVersion) Get(context.Context) string { return string(v) }

// newCluster has 30 pods on each node, and 10 to a workload. Half of the nodes run a release on probation.
// One workload in 20 fails on both sides, and one has just begun to fail on the new release alone.
func newCluster(nodes int) *cluster {
	c := &cluster{class: &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, pods: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc)}
	dayAgo := metav1.NewTime(noon.Add(-24 * time.Hour))
	for i := range nodes {
		name := fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", i/250, i%250)
		claim := karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("default-", i), Labels: map[string]string{karpv1.NodePoolLabelKey: "default"}}}
		claim.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: nodeClassKind.Group, Kind: nodeClassKind.Kind, Name: c.class.Name}
		claim.Status.ImageID, claim.Status.ProviderID = []string{"ami-old", "ami-new"}[i%2], name
		claim.StatusConditions().SetTrue(karpv1.ConditionTypeInitialized)
		for j := range claim.Status.Conditions {
			claim.Status.Conditions[j].LastTransitionTime = dayAgo
		}
		c.claims, c.nodes = append(c.claims, claim), append(c.nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: name},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: dayAgo}}},
		})
	}
	for i := range 30 * nodes {
		workload := i / 10
		lo.Must0(c.pods.Add(newPod(i, workload, c.nodes[i%nodes].Name, workload%20 == 1 || (workload == 0 && i%2 == 1))))
	}
	named := func(name string) v1alpha1.Release {
		return v1alpha1.Release{Name: name, Images: []v1alpha1.Image{{ID: "ami-" + name}}}
	}
	c.policy = &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Status: v1alpha1.AMIPolicyStatus{NodeClasses: []v1alpha1.Rollout{{
		Name: c.class.Name, Selection: ami.SelectionOf(c.class, "1.34"), Stable: new(named("new")), Previous: []v1alpha1.Release{named("old")}, Probation: &v1alpha1.Trial{Began: &dayAgo},
	}}}}
	clk := clocktesting.NewFakeClock(noon)
	c.controller = NewController(Dependencies{Clock: clk, Client: c, Versions: fixedVersion("1.34"), Catalog: amifamily.NewCatalog(clk, nil, nil)})
	c.controller.podCache.Store = watchedStore{c.pods, c}
	return c
}

// newPod goes through the wire format, so that it shares no memory with another pod, as in an informer.
func newPod(i, workload int, node string, failing bool) *corev1.Pod {
	app, hash, started := fmt.Sprint("app", workload), "5d8f7c9b6", metav1.NewTime(noon.Add(-24*time.Hour))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprint("team", workload%100), Name: fmt.Sprint(app, "-", hash, "-", i), UID: types.UID(fmt.Sprintf("%036d", i)), CreationTimestamp: started,
			Labels:          map[string]string{"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app, "app.kubernetes.io/version": "1", "pod-template-hash": hash},
			Annotations:     map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app + "-" + hash, UID: types.UID(fmt.Sprintf("%036d", workload)), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{
			{Name: "app", Image: app + ":1", ReadinessProbe: &corev1.Probe{PeriodSeconds: 10, SuccessThreshold: 1}},
		}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &started, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}},
		}},
	}
	for _, conditionType := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		condition := corev1.PodCondition{Type: conditionType, Status: corev1.ConditionTrue, LastTransitionTime: started}
		if failing && (conditionType == corev1.PodReady || conditionType == corev1.ContainersReady) {
			condition.Status, condition.LastTransitionTime = corev1.ConditionFalse, metav1.NewTime(noon.Add(-time.Minute))
		}
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	}
	decoded := &corev1.Pod{}
	lo.Must0(decoded.Unmarshal(lo.Must(pod.Marshal())))
	return decoded
}

// plan is a reconcile up to its first write.
func (c *cluster) plan(ctx context.Context) (v1alpha1.Rollout, *world) {
	c.reads = nil
	w := lo.Must(c.controller.observe(ctx, []*awsv1.EC2NodeClass{c.class}, []*v1alpha1.AMIPolicy{c.policy}))
	return c.controller.plan(ctx, c.policy, w).classes[0].Rollout, w
}

var nodeReads = []string{"*v1.NodePoolList", "*v1.NodeClaimList", "*v1.NodeList"}

func TestJudgingMakesNoCallPerPod(t *testing.T) {
	for _, nodes := range []int{2, 100} {
		g, c := NewWithT(t), newCluster(nodes)
		rollout, w := c.plan(t.Context())
		g.Expect(rollout.Message).To(ContainSubstring("5 of 5 pods of team0/app0 are not Ready"))
		g.Expect(c.reads).To(ConsistOf(append([]string{"*v1.NamespaceList", "the store of pods"}, nodeReads...)))
		pod := w.pods.workloads().Pods[0]
		stored, _, _ := c.pods.Get(pod)
		g.Expect(pod).To(BeIdenticalTo(stored), "pods are not copied")
	}
}

func TestNoPodIsReadOrFollowedWhileNothingIsOnTrial(t *testing.T) {
	g, c := NewWithT(t), newCluster(2)
	c.policy.Status.NodeClasses[0].Probation = nil
	_, w := c.plan(t.Context())
	g.Expect(c.reads).To(ConsistOf(nodeReads))
	g.Expect(w.pods.used).To(BeFalse())
}

// BenchmarkJudging has 30,000 pods on 1,000 nodes. The target for Pods is 50 ms.
func BenchmarkJudging(b *testing.B) {
	c := newCluster(1000)
	c.policy.Status.NodeClasses[0], _ = c.plan(b.Context())
	memory, rules := *c.policy.Status.NodeClasses[0].Probation.Workloads, lo.Must(workloads.NewRules(nil))
	b.Run("Pods", timed(func(ctx context.Context) bool {
		seen := c.controller.newPodReader(ctx, nil).workloads()
		seen.Nodes = make(map[string]workloads.Node, len(c.nodes))
		for i := range c.nodes {
			seen.Nodes[c.nodes[i].Name] = workloads.Node{Side: []workloads.Side{workloads.Stable, workloads.Trial}[i%2], Ready: true}
		}
		return len(workloads.Judge(memory, rules, seen, noon).Suspects) == 5
	}))
	b.Run("WholePlan", timed(func(ctx context.Context) bool {
		rollout, _ := c.plan(ctx)
		return rollout.Probation.Halted
	}))
}

// timed adds the process's CPU time, which counts garbage collection and leaves out the waits of a busy machine.
func timed(findsSuspects func(context.Context) bool) func(*testing.B) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		lo.Must0(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return func(b *testing.B) {
		b.ReportAllocs()
		before := cpu()
		for b.Loop() {
			if !findsSuspects(b.Context()) {
				b.Fatal("the failing workload was not found")
			}
		}
		b.ReportMetric((cpu()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	}
}
