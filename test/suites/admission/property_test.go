package admission_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

const (
	// Each spec adds one field to a valid one, so that no fault hides another.
	specsPerField = 6
	// attemptsPerField is reached only if the API server admits no value for some part of a field.
	attemptsPerField = 3000
)

var _ = DescribeTable("Whatever a schema admits is decoded, and answered with a status", func(kind, valid string, unreadable func(client.Object) v1alpha1.Unreadable) {
	server := httptest.NewServer(http.NotFoundHandler())
	DeferCleanup(server.Close)
	class := objects.NodeClass("default")
	if _, exists := env.AWS.AutoScaling.Group("default"); !exists {
		lo.Must(env.AWS.CreateGroup(aws.GroupOptions{Name: "default"}))
	}
	object := written(kind, "generated", valid)
	base := lo.Must(json.Marshal(object.Object["spec"]))
	env.ExpectApplied(class, objects.NodePool("default", class), object)

	g, fields := &generator{Rand: rand.New(rand.NewPCG(1, 2)), url: server.URL}, specSchema(kind).Properties
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		untried := sets.KeySet(plainValues(name, fields[name]))
		for attempts, admitted := 0, 0; admitted < specsPerField || untried.Len() > 0; attempts++ {
			Expect(attempts).To(BeNumerically("<", attemptsPerField), "nothing was admitted for %v", sets.List(untried))
			var spec map[string]json.RawMessage
			Expect(json.Unmarshal(base, &spec)).To(Succeed())
			g.used = nil
			spec[name] = g.value(name, fields[name])
			if admitted >= specsPerField && !untried.HasAny(g.used...) {
				continue
			}
			typed := lo.Must(env.Client.Scheme().New(object.GroupVersionKind())).(client.Object)
			typed.SetName(object.GetName())
			err := env.Client.Patch(env.Context, typed, client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/spec", "value": `+string(encode(spec))+`}]`)))
			if apierrors.IsInvalid(err) {
				continue
			}
			Expect(err).NotTo(HaveOccurred(), "%s: %s", name, spec[name])
			Expect(unreadable(typed)).To(BeEmpty())
			Eventually(observedGeneration).WithArguments(object).WithPolling(20*time.Millisecond).Should(Equal(typed.GetGeneration()), "%s: %s", name, spec[name])
			admitted++
			untried.Delete(g.used...)
		}
	}
	Expect(env.Events(object)).NotTo(ContainElement(HaveField("Reason", v1alpha1.ReasonStatusNotSaved)))
	Expect(env.Controller.Log()).NotTo(ContainSubstring("panic"))
},
	Entry(nil, "DriftPolicy", "{nodePoolSelector: {}}", func(o client.Object) v1alpha1.Unreadable { return o.(*v1alpha1.DriftPolicy).Spec.Unreadable }),
	Entry(nil, "AMIPolicy", "{nodeClassSelector: {}}", func(o client.Object) v1alpha1.Unreadable { return o.(*v1alpha1.AMIPolicy).Spec.Unreadable }),
	Entry(nil, "NodeGroupBinding", "{nodeClassRef: {name: default}, autoScalingGroupSelectorTerms: [{name: default}]}",
		func(o client.Object) v1alpha1.Unreadable { return o.(*v1alpha1.NodeGroupBinding).Spec.Unreadable }),
	Entry(nil, "TurndownSchedule", `{nodePoolSelector: {}, sleep: "0 20 * * *", wake: "0 5 * * *"}`,
		func(o client.Object) v1alpha1.Unreadable { return o.(*v1alpha1.TurndownSchedule).Spec.Unreadable }),
	EntryDescription("%[1]s"),
)

var boundingRule = regexp.MustCompile(`self >= \d+ && self <= \d+`)

var _ = It("bounds every number in a spec", func() {
	for _, kind := range []string{"DriftPolicy", "AMIPolicy", "NodeGroupBinding", "TurndownSchedule", "NodeClassRevision"} {
		unbounded := lo.PickBy(plainValues(kind, specSchema(kind)), func(_ string, s schema) bool {
			if s.XIntOrString {
				return !boundingRule.MatchString(lo.FirstOrEmpty(s.XValidations).Rule)
			}
			return s.Format == "int32" && (bound(s.Minimum, math.MinInt64) < math.MinInt32 || bound(s.Maximum, math.MaxInt64) > math.MaxInt32)
		})
		Expect(lo.Keys(unbounded)).To(BeEmpty())
	}
})

func observedGeneration(object *unstructured.Unstructured) (int64, error) {
	current := object.DeepCopy()
	if err := env.Get(current); err != nil {
		return 0, err
	}
	generation, _, err := unstructured.NestedInt64(current.Object, "status", "observedGeneration")
	return generation, err
}
