package rollout

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestAnInvalidSpecNamesItsFieldAndKeepsUsableTimeouts(t *testing.T) {
	for message, spec := range map[string]v1alpha1.NodeGroupBindingSpec{
		`replace.joinTimeout is "0": it would leave no time`: {Replace: v1alpha1.GroupReplacement{JoinTimeout: "0"}},
		`drain.timeout is "8h1s": a lifecycle hook cannot`:   {Drain: v1alpha1.GroupDrain{Timeout: "8h1s"}},
		`drain.timeout is "soon"`:                            {Drain: v1alpha1.GroupDrain{Timeout: "soon"}},
		`replace.maxInstanceAge is "0.5d": the group would`:  {Replace: v1alpha1.GroupReplacement{MaxInstanceAge: "0.5d"}},
		`replace.maxInstanceAge is "0": the group would`:     {Replace: v1alpha1.GroupReplacement{MaxInstanceAge: "0"}},
		`maintenance.windows[0]`:                             {Maintenance: &v1alpha1.Maintenance{Windows: []v1alpha1.Window{{Schedule: "nightly", Duration: "1h"}}}},
	} {
		g := NewWithT(t)
		rules, err := newRules(spec)
		g.Expect(err).To(MatchError(HavePrefix(message)))
		g.Expect(rules.joinTimeout).To(Equal(defaultJoinTimeout))
		g.Expect(rules.drainTimeout).To(Equal(defaultDrainTimeout))
	}
}

func TestSurge(t *testing.T) {
	for _, tc := range []struct {
		maxSurge *intstr.IntOrString
		size     int32
		want     int
	}{
		{nil, 10, 1},
		{new(intstr.FromInt32(3)), 10, 3},
		{new(intstr.FromString("3")), 10, 3},
		{new(intstr.FromString("25%")), 10, 3},
		{new(intstr.FromString("25%")), 0, 1},
	} {
		rules, err := newRules(v1alpha1.NodeGroupBindingSpec{Replace: v1alpha1.GroupReplacement{MaxSurge: tc.maxSurge}})
		NewWithT(t).Expect(rules.surge(tc.size), err).To(Equal(tc.want), "%v of %d", tc.maxSurge, tc.size)
	}
}

// A batch above the surge would also make the binding cancel each refresh that it starts.
func TestNoPercentageLetsAWSExceedTheSurge(t *testing.T) {
	g := NewWithT(t)
	for desired := range int32(400) {
		for surge := 1; surge <= 120; surge++ {
			percentage := maxHealthyPercentage(surge, desired)
			plan := groupPlan{Group: &Group{}, status: v1alpha1.NodeGroupStatus{Roll: &v1alpha1.GroupRoll{MaxHealthyPercentage: percentage}}}
			plan.Size.Desired = desired
			g.Expect(percentage >= 100 && percentage <= 200 && plan.batch() <= surge).To(BeTrue(), "%d%% for %d of %d", percentage, surge, desired)
		}
	}
}
