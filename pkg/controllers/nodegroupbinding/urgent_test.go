package nodegroupbinding_test

import (
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

// hurry makes the governing policy urgent for a time.
func (w *world) hurry(d time.Duration) {
	w.policies.objects[0].Annotations = map[string]string{apis.UrgentUntilAnnotationKey: w.clock.Now().Add(d).Format(time.RFC3339)}
}

func (w *world) requestDrift(value string) {
	binding := w.binding()
	binding.Annotations = map[string]string{apis.DriftRequestedAnnotationKey: value}
	w.Expect(w.kube.Update(w.ctx, binding)).To(Succeed())
}

func TestAnUrgentPolicyRollsAGroupOutsideItsWindow(t *testing.T) {
	selfManaged := func(w *world) { w.addGroup(aws.GroupOptions{Name: name}) }
	managed := func(w *world) { w.addManagedGroup(aws.NodeGroupOptions{Name: name}) }
	frozen := func(spec *v1alpha1.NodeGroupBindingSpec) {
		spec.Maintenance = &v1alpha1.Maintenance{Freezes: []v1alpha1.Freeze{{Start: "2026-12-01T00:00:00Z", End: "2026-12-31T00:00:00Z"}}}
	}
	for title, tc := range map[string]struct {
		addGroup    func(*world)
		maintenance func(*v1alpha1.NodeGroupBindingSpec)
	}{
		"a closed window":         {selfManaged, tonight},
		"a freeze":                {selfManaged, frozen},
		"a managed group":         {managed, tonight},
		"a window about to open":  {managed, window("10 12 * * *", "5m")},
		"a managed group, frozen": {managed, frozen},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorld(t)
			tc.addGroup(w)
			w.bind(tc.maintenance, func(spec *v1alpha1.NodeGroupBindingSpec) { spec.UpdateLaunchTemplate = v1alpha1.TemplateUpdateInWindow })
			image := w.release(aws.ReleaseOptions{}).ImageID()
			w.govern(true)
			w.Expect(w.await(name, v1alpha1.NodeGroupAwaitingWindow).UrgentUntil).To(BeNil())

			w.hurry(4 * time.Hour)
			w.Expect(w.await(name, v1alpha1.NodeGroupReplacing)).To(And(
				HaveField("Message", ContainSubstring("outside the maintenance window, because AMIPolicy careful is urgent until 2026-12-04")),
				HaveField("UrgentUntil", Not(BeNil())),
			))
			w.Expect(w.awaitRest(name, v1alpha1.NodeGroupUpToDate).UrgentUntil).To(BeNil())
			w.Expect(w.runs(name)).To(HaveEach(image))
			w.Expect(w.writes()).NotTo(ContainElement("CancelInstanceRefresh"))
		})
	}
}

func TestUrgencyLiftsNothingButMaintenance(t *testing.T) {
	for reason, hold := range map[v1alpha1.NodeGroupReason]func(*world){
		v1alpha1.NodeGroupAwaitingRelease: func(w *world) { w.govern(false) },
		v1alpha1.NodeGroupDrainBlocked:    func(w *world) { w.guardPods(true) },
		v1alpha1.NodeGroupPaused:          func(w *world) { w.edit(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.Paused = true }) },
		v1alpha1.NodeGroupAwaitingBudget: func(w *world) {
			pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
			pool.Spec.Disruption.Budgets = []karpv1.Budget{{Nodes: "0"}}
			w.Expect(w.kube.Create(w.ctx, pool)).To(Succeed())
			w.edit(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.NodePoolRef = &v1alpha1.NameReference{Name: name} })
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			w.addGroup(aws.GroupOptions{Name: name})
			w.bind(tonight)
			w.release(aws.ReleaseOptions{})
			w.govern(true)
			hold(w)
			w.hurry(time.Hour)
			w.run(2 * time.Minute)
			w.Expect(w.status(name)).To(And(HaveField("Reason", reason), HaveField("UrgentUntil", BeNil())))
			w.Expect(w.refreshes(name)).To(BeEmpty())
		})
	}
}

func TestUrgencyDoesNotServeADriftRequest(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(tonight)
	w.release(aws.ReleaseOptions{})
	w.govern(true)
	w.await(name, v1alpha1.NodeGroupAwaitingWindow)
	old := w.members(name)
	w.resize(name, 3)
	w.run(time.Minute)
	w.requestDrift("true")
	w.run(time.Minute)
	before := w.members(name)

	w.hurry(time.Hour)
	w.run(10 * time.Minute)
	w.Expect(w.status(name).Reason).To(Equal(v1alpha1.NodeGroupAwaitingWindow))
	w.Expect(w.members(name)).NotTo(ContainElement(BeElementOf(old)))
	w.Expect(w.members(name)).To(ContainElement(BeElementOf(before)), "the instance that has the image is only covered by the request")
	w.Expect(w.refreshes(name)).To(HaveLen(1))
}

func TestARefreshStopsWhenUrgencyEnds(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name, Size: 4})
	w.bind(tonight)
	w.release(aws.ReleaseOptions{})
	w.govern(true)
	w.hurry(time.Minute)
	w.await(name, v1alpha1.NodeGroupReplacing)
	w.Expect(w.awaitRest(name, v1alpha1.NodeGroupAwaitingWindow).UrgentUntil).To(BeNil())
	w.Expect(w.refreshes(name)).To(Equal([]string{"Cancelled"}))
	w.Expect(w.runs(name)).To(ContainElement(w.first.ImageID()))
}

func TestStatusSaysWhichGroupsCannotGoBack(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "custom", AMIType: ekstypes.AMITypesCustom})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "eks"})
	w.bind()
	w.tick()
	w.Expect([]bool{w.status(name).CannotDowngrade, w.status("custom").CannotDowngrade, w.status("eks").CannotDowngrade}).To(Equal([]bool{false, false, true}))
}
