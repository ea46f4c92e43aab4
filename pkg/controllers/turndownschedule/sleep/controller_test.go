package sleep_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/controllers/turndownschedule/sleep"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

var (
	evening = time.Date(2026, time.March, 3, 20, 0, 0, 0, time.UTC)
	morning = evening.Add(9 * time.Hour)
)

// emptyStore has no objects to list, and says that any one of them can be read.
type emptyStore[T client.Object] struct{ v1alpha1.Store[T] }

func (emptyStore[T]) List(context.Context) ([]T, error) { return nil, nil }

func (emptyStore[T]) Get(context.Context, string) (object T, err error) { return object, nil }

// fixture has two Auto Scaling groups of one instance, which run the controller and DNS, and one of two empty instances.
type fixture struct {
	*WithT
	ctx        context.Context
	clock      *clocktesting.FakeClock
	cloud      *simaws.Cloud
	kubeClient client.Client
	controller *sleep.Controller
	statusErr  error
	// recordErr fails writes to the ConfigMap of records.
	recordErr error
}

func newFixture(t *testing.T, mode v1alpha1.TurndownMode) *fixture {
	f := &fixture{WithT: NewWithT(t), ctx: t.Context(), clock: clocktesting.NewFakeClock(evening)}
	f.cloud = lo.Must(simaws.Start(simaws.Options{ClusterName: "dev", Clock: f.clock, Stepped: true}))
	t.Cleanup(func() { f.Expect(f.cloud.Close()).To(Succeed()) })
	schedule := &v1alpha1.TurndownSchedule{ObjectMeta: metav1.ObjectMeta{Name: "nights"}, Spec: v1alpha1.TurndownScheduleSpec{
		Sleep: "0 20 * * *", Wake: "0 5 * * *", Controller: mode,
		NodeGroupSelector: v1alpha1.NodeGroupSelector{AutoScalingGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: "controller"}, {Name: "dns"}, {Name: "tools"}}},
	}}
	lo.Must(f.cloud.CreateGroup(simaws.GroupOptions{Name: "tools", Size: 2}))
	f.kubeClient = fake.NewClientBuilder().WithObjects(schedule).WithStatusSubresource(schedule).
		WithObjects(f.host("controller", nil)...).WithObjects(f.host("dns", map[string]string{"k8s-app": "kube-dns"})...).
		WithIndex(&corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string { return []string{pod.GetName()} }).
		WithIndex(&storagev1.VolumeAttachment{}, "spec.nodeName", func(o client.Object) []string { return []string{o.(*storagev1.VolumeAttachment).Spec.NodeName} }).
		WithInterceptorFuncs(interceptor.Funcs{
			Apply: func(ctx context.Context, c client.WithWatch, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
				if f.recordErr != nil {
					return f.recordErr
				}
				return c.Apply(ctx, object, options...)
			},
			SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, object client.Object, _ ...client.SubResourceUpdateOption) error {
				if f.statusErr != nil {
					return f.statusErr
				}
				return c.Status().Update(ctx, object)
			},
		}).Build()
	f.controller = sleep.NewController(sleep.Dependencies{
		KubeClient: f.kubeClient, APIReader: f.kubeClient, Groups: nodegroup.NewProvider(f.cloud.Config(), "dev"),
		Schedules: emptyStore[*v1alpha1.TurndownSchedule]{}, Bindings: emptyStore[*v1alpha1.NodeGroupBinding]{},
		Recorder: events.NewRecorder(&record.FakeRecorder{}), Clock: f.clock, PollInterval: time.Hour,
		Cluster: turndown.Cluster{Name: "dev", ControllerPod: types.NamespacedName{Namespace: "kube-system", Name: "controller"}},
	})
	return f
}

// host gives one name to a group, its Node and the pod on that.
func (f *fixture) host(name string, labels map[string]string) []client.Object {
	group := lo.Must(f.cloud.CreateGroup(simaws.GroupOptions{Name: name, Size: 1}))
	return []client.Object{
		&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: "aws:///zone/" + group.Members[0].ID},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		},
		&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: name, Labels: labels}, Spec: corev1.PodSpec{NodeName: name},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		},
	}
}

// reconcile makes passes, and returns the wait that the last asked for.
func (f *fixture) reconcile(passes int) (wait time.Duration) {
	for range passes {
		result, err := f.controller.Reconcile(f.ctx, reconcile.Request{NamespacedName: types.NamespacedName{Name: "nights"}})
		f.Expect(err).NotTo(HaveOccurred())
		f.cloud.Settle()
		wait = result.RequeueAfter
	}
	return wait
}

func (f *fixture) schedule() *v1alpha1.TurndownSchedule {
	schedule := &v1alpha1.TurndownSchedule{}
	f.Expect(f.kubeClient.Get(f.ctx, types.NamespacedName{Name: "nights"}, schedule)).To(Succeed())
	return schedule
}

func (f *fixture) desired(name string) int {
	group, _ := f.cloud.AutoScaling.Group(name)
	return int(group.DesiredCapacity)
}

func TestNothingSleepsWithoutASavedStatusButEverythingWakes(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeSleep)
	f.reconcile(1)
	f.statusErr = errors.New("a webhook is down")
	f.reconcile(8)
	f.Expect(f.cloud.Calls().Writes()).To(BeEmpty())

	f = newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.reconcile(8)
	f.Expect(f.desired("tools")).To(BeZero())
	f.statusErr = errors.New("a webhook is down")
	f.clock.SetTime(morning)
	f.reconcile(1)
	f.Expect(f.desired("tools")).To(Equal(2))
}

func TestAGroupShrinksOnlyOnceItsVolumesAreDetached(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	schedule := f.schedule()
	schedule.Spec.DrainTimeout = "30m"
	f.Expect(f.kubeClient.Update(f.ctx, schedule)).To(Succeed())
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "tools"}}
	group, _ := f.cloud.AutoScaling.Group("tools")
	node.Spec.ProviderID = "aws:///zone/" + group.Members[0].ID
	volume := &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec:       storagev1.VolumeAttachmentSpec{NodeName: node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")}},
	}
	f.Expect(errors.Join(f.kubeClient.Create(f.ctx, node), f.kubeClient.Create(f.ctx, volume))).To(Succeed())
	labels := func() map[string]string {
		f.Expect(f.kubeClient.Get(f.ctx, client.ObjectKeyFromObject(node), node)).To(Succeed())
		return node.Labels
	}
	f.reconcile(10)
	f.Expect(f.desired("tools")).To(Equal(2))
	f.Expect(labels()).To(HaveKey(corev1.LabelNodeExcludeBalancers))
	f.Expect(f.schedule().StatusConditions().Get(v1alpha1.ConditionTypeAsleep).Message).
		To(HaveSuffix("by 2026-03-03T20:30:00Z at the latest; node tools is empty, and PersistentVolume data is still attached"))

	f.clock.SetTime(morning)
	f.reconcile(3)
	f.Expect(labels()).To(BeEmpty())

	f.clock.SetTime(evening.Add(24 * time.Hour))
	f.reconcile(10)
	f.Expect(f.desired("tools")).To(Equal(2))
	f.Expect(f.kubeClient.Delete(f.ctx, volume)).To(Succeed())
	f.reconcile(3)
	f.Expect(f.desired("tools")).To(BeZero())
}

func TestAHandOverStopsAtTheFirstFailureAndSaysSoAtOnce(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeSleep)
	for i := 0; i < 8 && f.desired("tools") > 0; i++ {
		f.reconcile(1)
	}
	f.cloud.Inject(simaws.Fault{Operation: "UpdateAutoScalingGroup", Times: 1, Code: "ValidationError"})
	f.reconcile(1)
	f.Expect(f.schedule().Status).To(And(HaveField("HandedOverAt", Not(BeNil())), HaveField("State", v1alpha1.TurndownStateGoingToSleep)))
	f.Expect(f.desired("controller")).To(Equal(1))

	f.reconcile(1)
	f.Expect(f.desired("controller") + f.desired("dns")).To(BeZero())
	f.Expect(f.schedule().Status.State).To(Equal(v1alpha1.TurndownStateAsleep))
}

func TestALostReplyToDeletingAWakeActionIsNoFailure(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeSleep)
	f.reconcile(2)
	f.clock.SetTime(morning)
	f.reconcile(1)
	f.cloud.Inject(simaws.Fault{Operation: "DeleteScheduledAction", Times: 1, LoseReply: true})
	f.clock.Step(time.Minute)
	f.reconcile(1)
	f.Expect(f.cloud.Calls().To("autoscaling", "DeleteScheduledAction")).To(ContainElement(HaveField("Error", "ValidationError")))
	f.Expect(f.schedule().StatusConditions().Root().IsTrue()).To(BeTrue())
}

func TestNoWaitRunsPastTheMorning(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.Expect(f.reconcile(8)).To(Equal(5 * time.Minute))
	f.cloud.Inject(simaws.Fault{Code: "AccessDenied"})
	f.Expect(f.reconcile(20)).To(Equal(30 * time.Second))
	f.clock.SetTime(morning.Add(-3 * time.Second))
	f.Expect(f.reconcile(1)).To(Equal(3 * time.Second))
}

func TestTheFinalizerIsOnOnlyWhileThereIsSomethingToUndo(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.reconcile(8)
	f.Expect(f.schedule().Finalizers).To(ConsistOf(apis.TurndownFinalizer))
	f.clock.SetTime(morning)
	f.reconcile(2)
	f.Expect(f.schedule().Finalizers).To(ConsistOf(apis.TurndownFinalizer))
	// No Node joins here, so the group is given up on.
	f.clock.Step(15 * time.Minute)
	f.reconcile(1)
	f.Expect(f.schedule().Finalizers).To(BeEmpty())
}

func TestABudgetThatCannotBeReadHoldsSleepButNotTheMorning(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeSleep)
	for i := 0; i < 8 && f.desired("tools") > 0; i++ {
		f.reconcile(1)
	}
	f.Expect(f.kubeClient.Create(f.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "legacy"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "not a value"}}},
	})).To(Succeed())
	f.reconcile(3)
	f.Expect(f.desired("controller")).To(Equal(1))
	f.Expect(f.schedule().StatusConditions().Root().Message).To(ContainSubstring("not a value"))

	f.clock.SetTime(morning)
	f.reconcile(1)
	f.Expect(f.schedule().Status.State).To(Equal(v1alpha1.TurndownStateWaking))
	f.Expect(f.desired("tools")).To(Equal(2))
}

func TestADryRunAtNightKeepsItsPace(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	schedule := f.schedule()
	schedule.Spec.DryRun = true
	f.Expect(f.kubeClient.Update(f.ctx, schedule)).To(Succeed())
	f.Expect(f.reconcile(2)).To(Equal(5 * time.Minute))
}
