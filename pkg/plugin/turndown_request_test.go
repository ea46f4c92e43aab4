package plugin

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// asDeveloper may read the Namespace and edit its Deployments, as Kubernetes' edit role allows.
func asDeveloper(cluster client.WithWatch) client.WithWatch {
	forbidden := apierrors.NewForbidden(corev1.Resource("it"), "", errors.New("no right"))
	return interceptor.NewClient(cluster, interceptor.Funcs{
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
			return forbidden
		},
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			if object.GetNamespace() == "" {
				return forbidden
			}
			return c.Patch(ctx, object, patch, options...)
		},
	})
}

func TestWakeThroughANamespace(t *testing.T) {
	const in1h, in3h = "2026-03-03T23:00:00Z", "2026-03-04T01:00:00Z"
	type schedule = v1alpha1.TurndownSchedule
	for name, test := range map[string]struct {
		line, earlier    string
		given            func(*schedule)
		developer, fails bool
		// annotations are those of the Namespace and the Deployment afterwards.
		annotations, output string
	}{
		"a namespace":        {line: "-n team --for 1h", annotations: in1h + ",", output: "namespace/team asks to stay awake until " + in1h},
		"a Deployment":       {line: "-n team deployment.apps/api --for 1h", annotations: "," + in1h, output: "deployment/api asks"},
		"a shorter request":  {line: "-n team --for 1h", earlier: in3h, annotations: in3h + ",", output: "an earlier request lasts until " + in3h},
		"over a bad value":   {line: "-n team --for 1h", earlier: "tomorrow", annotations: in1h + ",", output: "asks"},
		"beyond maxDuration": {line: "-n team --for 1d", annotations: "2026-03-04T22:00:00Z,", output: "allows 4h at a time, so this counts only until 2026-03-04T02:00:00Z"},
		"cancel":             {line: "-n team --cancel", earlier: in3h, annotations: ",", output: "no longer asks"},
		"nothing to cancel":  {line: "-n team --cancel", annotations: ",", output: "no request to cancel"},
		"over one that maxDuration has ended": {line: "-n team --for 1h", earlier: in3h, annotations: in1h + ",", output: "asks", given: func(s *schedule) {
			s.Status.AwakeRequests = []v1alpha1.AwakeRequest{{
				Namespace: "team", Requested: metav1.Date(2026, time.March, 4, 1, 0, 0, 0, time.UTC), Until: metav1.Date(2026, time.March, 3, 21, 0, 0, 0, time.UTC),
			}}
		}},
		"under an override": {line: "-n team --for 1h", annotations: in1h + ",", output: "keeps it asleep until " + in3h + "; to remove that, run turndown sleep nights --cancel\n", given: func(s *schedule) {
			s.Spec.Override = &v1alpha1.TurndownOverride{State: v1alpha1.TurndownStateAsleep, Until: in3h}
		}},
		"a developer": {line: "-n team deploy/api --for 1h", developer: true, annotations: "," + in1h, output: "kubectl events -n team"},

		"a developer's namespace": {line: "-n team --for 1h", developer: true, fails: true, annotations: ",", output: "turndown wake -n team deployment/NAME"},
		"a developer without -n":  {line: "--for 1h", developer: true, fails: true, annotations: ",", output: "add -n NAMESPACE"},
		"no keepAwake":            {line: "-n team --for 1h", given: func(s *schedule) { s.Spec.KeepAwake = nil }, fails: true, annotations: ",", output: "would wake nothing"},
		"a mistyped namespace":    {line: "-n taem --for 1h", fails: true, annotations: ",", output: `"taem" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			nights := &schedule{ObjectMeta: metav1.ObjectMeta{Name: "nights"}, Spec: v1alpha1.TurndownScheduleSpec{KeepAwake: &v1alpha1.KeepAwake{MaxDuration: "4h"}}}
			if test.given != nil {
				test.given(nights)
			}
			team := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Annotations: lo.OmitByValues(map[string]string{apis.AwakeUntilAnnotationKey: test.earlier}, []string{""})}}
			api := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "api", Annotations: map[string]string{"owner": "us"}}}
			cluster := fake.NewClientBuilder().WithObjects(nights, team, api).Build()

			out, code := runTurndown(t, lo.Ternary(test.developer, asDeveloper(cluster), cluster), "wake "+test.line)
			g.Expect(out).To(ContainSubstring(test.output))
			g.Expect(code).To(Equal(lo.Ternary(test.fails, 1, 0)))
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(team), team)).To(Succeed())
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(api), api)).To(Succeed())
			g.Expect(team.Annotations[apis.AwakeUntilAnnotationKey] + "," + api.Annotations[apis.AwakeUntilAnnotationKey]).To(Equal(test.annotations))
			g.Expect(api.Annotations).To(HaveKey("owner"))
		})
	}
}
