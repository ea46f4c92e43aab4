package bench

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const policyCount = 500

// BenchmarkManyPolicies times how long after the controller's start 500 policies all have a status. They select
// the same pool or class, and each has a window that opens every minute and 49 that open once in decades.
func BenchmarkManyPolicies(b *testing.B) {
	maintenance := &v1alpha1.Maintenance{Windows: lo.Times(49, func(i int) v1alpha1.Window {
		return v1alpha1.Window{Schedule: fmt.Sprintf("%d 0 * FEB MON#5", i), Duration: "1h", TimeZone: "Europe/Berlin"}
	})}
	maintenance.Windows = append(maintenance.Windows, v1alpha1.Window{Schedule: "* * * * *", Duration: "1m"})
	for _, policy := range []client.Object{
		&v1alpha1.DriftPolicy{Spec: v1alpha1.DriftPolicySpec{Maintenance: maintenance}},
		&v1alpha1.AMIPolicy{Spec: v1alpha1.AMIPolicySpec{Maintenance: maintenance}},
	} {
		b.Run(fmt.Sprintf("%T", policy)[len("*v1alpha1."):], func(b *testing.B) {
			env := start(b, sandbox.Options{})
			class := objects.NodeClass("default")
			env.ExpectApplied(class, objects.NodePool("default", class))
			env.StopController()
			for range policyCount {
				next := policy.DeepCopyObject().(client.Object)
				next.SetGenerateName("policy-")
				env.Expect(env.Client.Create(env.Context, next)).To(Succeed())
			}
			began := time.Now()
			env.StartController()
			env.Eventually(func() (int, error) { return answered(env, policy) }).Should(Equal(policyCount))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds(), "seconds")
		})
	}
}

// answered reads only metadata, so that looking costs little.
func answered(env *environment.Environment, example client.Object) (int, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(lo.Must(env.Client.GroupVersionKindFor(example)))
	err := env.Client.List(env.Context, list)
	return lo.CountBy(list.Items, func(object metav1.PartialObjectMetadata) bool {
		return lo.SomeBy(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
	}), err
}
