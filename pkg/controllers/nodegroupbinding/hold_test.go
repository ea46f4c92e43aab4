package nodegroupbinding_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// needsAttention returns the series behind the alert for the first group, if there is one.
func (w *world) needsAttention() (values []float64) {
	for _, family := range lo.Must(metrics.Registry.Gather()) {
		for _, series := range family.GetMetric() {
			if family.GetName() == "karpenter_lifecycle_node_group_needs_attention" && series.GetLabel()[0].GetValue() == name &&
				series.GetLabel()[1].GetValue() == name && series.GetLabel()[2].GetValue() == string(v1alpha1.NodeGroupKindAutoScaling) {
				values = append(values, series.GetGauge().GetValue())
			}
		}
	}
	return values
}

func TestWhileABindingCannotBePlannedItsInstancesWaitAndItsAlertFires(t *testing.T) {
	for title, tc := range map[string]struct {
		list    client.ObjectList
		restart bool
	}{
		"bindings":                  {list: &v1alpha1.NodeGroupBindingList{}},
		"bindings, after a restart": {list: &v1alpha1.NodeGroupBindingList{}, restart: true},
		"nodes":                     {list: &corev1.NodeList{}},
	} {
		for _, state := range []astypes.LifecycleState{astypes.LifecycleStatePendingWait, astypes.LifecycleStateTerminatingWait} {
			t.Run(fmt.Sprint(title, " ", state), func(t *testing.T) {
				w, image := rolling(t)
				if state == astypes.LifecycleStateTerminatingWait {
					w.guardPodsTooLate()
					w.await(name, v1alpha1.NodeGroupDrainBlocked)
				}
				waiting := w.group(name).In(state)
				w.Expect(waiting).To(HaveLen(1))
				readable := w.unreadable
				w.unreadable = func(list client.ObjectList) error {
					return lo.Ternary(reflect.TypeOf(list) == reflect.TypeOf(tc.list), errors.New("forbidden"), nil)
				}
				if tc.restart {
					w.restart()
				}
				w.run(8 * time.Minute)
				w.Expect(w.group(name).In(state)).To(Equal(waiting))
				w.Expect(w.requeue).To(Equal(15 * time.Second))
				w.Expect(w.needsAttention()).To(Equal([]float64{1}))

				w.unreadable = readable
				if w.refusing.Load() {
					w.guardPods(false)
				}
				w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
				w.Expect(w.runs(name)).To(HaveEach(image))
				w.Expect(w.needsAttention()).To(Equal([]float64{0}))
			})
		}
	}
}
