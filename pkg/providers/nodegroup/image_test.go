package nodegroup_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/providers/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

func TestMoreIDsThanOneCallTakesAreReadInSeveral(t *testing.T) {
	g := NewWithT(t)
	cloud, err := aws.Start(aws.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cloud.Close()).To(Succeed()) })
	g.Expect(cloud.CreateGroup(aws.GroupOptions{Name: "system", Size: 1})).Error().NotTo(HaveOccurred())
	provider, instance := nodegroup.NewProvider(cloud.Config(), "any"), cloud.Instances()[0]
	unknown := func(prefix string) []string {
		return lo.Times(450, func(i int) string { return fmt.Sprintf("%s-%017x", prefix, i) })
	}

	g.Expect(provider.Images(t.Context(), append(unknown("ami"), instance.ImageID))).To(And(HaveLen(1), HaveKey(instance.ImageID)))
	g.Expect(provider.Machines(t.Context(), append(unknown("i"), instance.ID))).To(And(HaveLen(1), HaveKey(instance.ID)))
}
