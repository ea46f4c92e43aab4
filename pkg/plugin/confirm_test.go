package plugin

import (
	"bytes"
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestAVerbReportsOnlyWhatTheControllerHasConfirmed(t *testing.T) {
	for line, claim := range map[string]string{
		"ami rollback prod v20261202":          "goes back to",
		"ami reject prod v20261202 --reason x": "goes back to",
		"ami pause prod":                       "prod paused",
		"turndown wake --for 1h":               "will be awake",
	} {
		for _, answers := range []bool{true, false} {
			g, e, clock, out := NewWithT(t), newEmergency(), clocktesting.NewFakeClock(amiNow), &bytes.Buffer{}
			// The fake client does not count generations. An annotation would add none.
			edited := metav1.ObjectMeta{Name: "prod", Generation: 1}
			if !strings.Contains(line, "reject") {
				e.policy.ObjectMeta = edited
			}
			schedule := &v1alpha1.TurndownSchedule{ObjectMeta: edited, Spec: v1alpha1.TurndownScheduleSpec{Sleep: "0 20 * * *", Wake: "0 5 * * *"}}
			get := func(ctx context.Context, kube client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
				err := kube.Get(ctx, key, object)
				if answers && clock.Since(amiNow) > defaultConfirmTimeout/2 {
					switch object := object.(type) {
					case *v1alpha1.AMIPolicy:
						e.rolledBack()
						object.Status, object.Status.ObservedGeneration = e.policy.Status, 1
					case *v1alpha1.TurndownSchedule:
						object.Status.ObservedGeneration = 1
					}
				}
				return err
			}
			kube := fake.NewClientBuilder().WithObjects(append(e.objects(), schedule)...).WithInterceptorFuncs(interceptor.Funcs{Get: get}).Build()
			s := &session{
				IOStreams: genericiooptions.IOStreams{Out: out, ErrOut: out}, clock: clock, confirmTimeout: defaultConfirmTimeout,
				connect: func() (client.WithWatch, error) { return kube, nil },
			}
			code := s.execute(t.Context(), newRootCommand(s), strings.Fields(line))
			g.Expect(code).To(Equal(lo.Ternary(answers, 0, 1)), "%s: %s", line, out)
			g.Expect(strings.Contains(out.String(), claim)).To(Equal(answers), "%s: %s", line, out)
			g.Expect(strings.Contains(out.String(), "is saved, but the controller has not confirmed it within 30s")).To(Equal(!answers), "%s: %s", line, out)
		}
	}
}
