package operator

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	cachetesting "k8s.io/client-go/tools/cache/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

func TestTheCacheDropsManagedFieldsOfPodsNodesAndClaimsOnly(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	informers, err := cache.New(&rest.Config{Host: "http://127.0.0.1:0"}, cache.Options{
		Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme),
		NewInformer: func(_ toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			object, _ := kind.DeepCopyObject().(client.Object)
			object.SetNamespace("default")
			object.SetName("one")
			object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "kubectl"}})
			source := cachetesting.NewFakeControllerSource()
			source.Add(object)
			return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
		},
	})
	g.Expect(err).NotTo(HaveOccurred())
	// Upstream's indexes have made the informer by the time that we see it.
	g.Expect(informers.IndexField(ctx, &corev1.Pod{}, "spec.nodeName", func(client.Object) []string { return nil })).To(Succeed())
	g.Expect(dropManagedFields(ctx, informers)).To(Succeed())
	go func() { _ = informers.Start(ctx) }()
	g.Expect(informers.WaitForCacheSync(ctx)).To(BeTrue())

	pods, nodes, claims, pools := &corev1.PodList{}, &corev1.NodeList{}, &karpv1.NodeClaimList{}, &karpv1.NodePoolList{}
	for _, list := range []client.ObjectList{pods, nodes, claims} {
		g.Expect(informers.List(ctx, list)).To(Succeed())
		g.Expect(list).To(HaveField("Items", ConsistOf(HaveField("ManagedFields", BeEmpty()))))
	}
	g.Expect(informers.List(ctx, pools)).To(Succeed())
	g.Expect(pools.Items).To(ConsistOf(HaveField("ManagedFields", HaveLen(1))))
}
