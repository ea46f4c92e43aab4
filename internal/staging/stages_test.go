package staging

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// FuzzNodes shows that no text lifts a stage's cap, and that one which is refused leaves the smallest.
func FuzzNodes(f *testing.F) {
	for _, seed := range []string{"1", " 25 %", "0", "101%", "9999999999999999999"} {
		f.Add(seed, uint16(8))
	}
	f.Fuzz(func(t *testing.T, text string, nodes uint16) {
		g := NewWithT(t)
		stages, err := Parse([]v1alpha1.Stage{{Soak: "1h", Nodes: new(intstr.FromString(text))}})
		limit, capped := stages[0].Limit(int(nodes))
		g.Expect(capped).To(BeTrue())
		g.Expect(limit).To(BeNumerically(">=", 1))
		if err != nil {
			g.Expect(limit).To(Equal(1))
		}
	})
}
