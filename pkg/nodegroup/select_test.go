package nodegroup

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func TestSelects(t *testing.T) {
	type terms = []v1alpha1.NodeGroupSelectorTerm
	group := Group{
		NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: "system"},
		Tags:               map[string]string{"role": "system", "flag": ""},
	}
	for title, tc := range map[string]struct {
		terms terms
		want  bool
	}{
		"its name":                   {terms{{Name: "system"}}, true},
		"its name in another case":   {terms{{Name: "System"}}, false},
		"all of its tags":            {terms{{Tags: map[string]string{"role": "system", "flag": "*"}}}, true},
		"one tag too many":           {terms{{Tags: map[string]string{"role": "system", "team": "*"}}}, false},
		"a star inside a value":      {terms{{Tags: map[string]string{"role": "sys*"}}}, false},
		"an empty value for no tag":  {terms{{Tags: map[string]string{"team": ""}}}, false},
		"one of two terms":           {terms{{Name: "other"}, {Name: "system"}}, true},
		"a term that selects by nil": {terms{{}}, false},
	} {
		t.Run(title, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(Selects(v1alpha1.NodeGroupSelector{AutoScalingGroupSelectorTerms: tc.terms}, group)).To(Equal(tc.want))
			g.Expect(Selects(v1alpha1.NodeGroupSelector{ManagedNodeGroupSelectorTerms: tc.terms}, group)).To(BeFalse())
			behindEKS := group
			behindEKS.OwnedBy = "managed"
			g.Expect(Selects(v1alpha1.NodeGroupSelector{AutoScalingGroupSelectorTerms: tc.terms}, behindEKS)).To(BeFalse())
		})
	}
}

func TestInstanceID(t *testing.T) {
	for providerID, id := range map[string]string{
		"aws:///us-west-2a/i-0abc":               "i-0abc",
		"aws:///us-west-2a/0123/fargate-ip-10-0": "",
		"k3s://i-0abc":                           "",
		"":                                       "",
	} {
		NewWithT(t).Expect(InstanceID(providerID)).To(Equal(id), providerID)
	}
}
