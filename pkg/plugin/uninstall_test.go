package plugin

import (
	"context"
	"path/filepath"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// No controller runs here, so a class keeps its mark after its policy has gone.
func TestUninstallStopsOnlyForANewHold(t *testing.T) {
	for name, releaseArrives := range map[string]bool{"nothing changes": false, "a release arrives during the wake": true} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			class := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default", Annotations: map[string]string{apis.GovernedByAnnotationKey: "AMIPolicy/a"}}}
			class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
			named := metav1.ObjectMeta{Name: "a"}
			policy := &v1alpha1.AMIPolicy{ObjectMeta: named}
			policy.Status.NodeClasses = []v1alpha1.Rollout{{Name: class.Name, Selection: ami.SelectionOf(class, ""), Reason: v1alpha1.RolloutUpToDate}}
			kube := fake.NewClientBuilder().WithObjects(class, policy, &v1alpha1.TurndownSchedule{ObjectMeta: named}, &v1alpha1.DriftPolicy{ObjectMeta: named}).
				WithInterceptorFuncs(interceptor.Funcs{Delete: func(ctx context.Context, inner client.WithWatch, object client.Object, _ ...client.DeleteOption) error {
					if releaseArrives {
						policy.Status.NodeClasses[0].Reason = v1alpha1.RolloutMinimumAge
						g.Expect(inner.Update(ctx, policy)).To(Succeed())
					}
					return inner.Delete(ctx, object)
				}}).Build()
			streams, _, _, errOut := genericiooptions.NewTestIOStreams()
			s := &session{IOStreams: streams, clock: clock.RealClock{}, connect: func() (client.WithWatch, error) { return kube, nil }}

			code := s.execute(t.Context(), newRootCommand(s), []string{"uninstall", "--yes", "--backup", filepath.Join(t.TempDir(), "backup.yaml")})

			g.Expect(kube.Get(t.Context(), client.ObjectKeyFromObject(class), class)).To(Succeed())
			if releaseArrives {
				g.Expect(code).To(Equal(1))
				g.Expect(errOut.String()).To(ContainSubstring("Stopped, because"))
				g.Expect(kube.Get(t.Context(), client.ObjectKeyFromObject(policy), policy)).To(Succeed())
			} else {
				g.Expect(code).To(BeZero(), errOut.String())
				g.Expect(class.Annotations).To(BeEmpty())
			}
		})
	}
}
