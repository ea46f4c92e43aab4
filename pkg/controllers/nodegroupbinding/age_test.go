package nodegroupbinding_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
)

const day = 24 * time.Hour

func monthly(spec *v1alpha1.NodeGroupBindingSpec) { spec.Replace.MaxInstanceAge = "30d" }

func TestOnlyOldInstancesAreReplacedAndOnlyInTheWindow(t *testing.T) {
	for _, overlap := range []bool{false, true} {
		t.Run(fmt.Sprint("overlapping ", overlap), func(t *testing.T) {
			w := newWorld(t)
			w.cloud.AutoScaling.Assume(autoscaling.Assumptions{OverlapDrains: overlap})
			w.addGroup(aws.GroupOptions{Name: name, Size: 3})
			old := w.members(name)
			w.pass(20 * day)
			w.resize(name, 5)
			w.bind(monthly, tonight, func(spec *v1alpha1.NodeGroupBindingSpec) { spec.Replace.MaxSurge = new(intstr.FromInt32(2)) })
			w.run(time.Minute)
			w.floors[name] = 5
			young := lo.Without(w.members(name), old...)
			w.Expect(w.status(name).Reason).To(Equal(v1alpha1.NodeGroupUpToDate))

			w.pass(10 * day)
			waiting := w.await(name, v1alpha1.NodeGroupAwaitingWindow)
			w.Expect(waiting.Message).To(HaveSuffix("3 instances reached replace.maxInstanceAge (30d)"))
			w.pass(waiting.Until.Sub(w.clock.Now()))
			w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
			w.run(10 * time.Minute)
			w.Expect(lo.Intersect(w.members(name), append(old, young...))).To(ConsistOf(young))
			w.Expect(w.members(name)).To(HaveLen(5))
			w.Expect(w.refreshes(name)).To(HaveLen(1))
		})
	}
}

func TestAgeAddsNoIdleCall(t *testing.T) {
	idleCalls := func(edits ...func(*v1alpha1.NodeGroupBindingSpec)) int {
		w := newWorld(t)
		w.addGroup(aws.GroupOptions{Name: name})
		w.bind(edits...)
		w.run(time.Minute)
		w.cloud.ResetCalls()
		w.run(time.Minute)
		return len(w.cloud.Calls())
	}
	NewWithT(t).Expect(idleCalls(monthly)).To(Equal(idleCalls()))
}

func TestAManagedGroupSaysThatAgeDoesNotApply(t *testing.T) {
	w := newWorld(t)
	w.addManagedGroup(aws.NodeGroupOptions{Name: name})
	w.bind(monthly)
	w.pass(31 * day)
	w.Expect(w.await(name, v1alpha1.NodeGroupUpToDate).Message).To(HaveSuffix("replace.maxInstanceAge does not apply to a managed node group"))
	w.Expect(w.writes()).To(BeEmpty())
}
