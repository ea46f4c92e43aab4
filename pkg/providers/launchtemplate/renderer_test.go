package launchtemplate

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"k8s.io/client-go/util/cert"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

// BenchmarkRender parses each recipe, resolves its values through upstream, and renders it for one launch template.
func BenchmarkRender(b *testing.B) {
	certificate, _, err := cert.GenerateSelfSignedCertKey("example", nil, nil)
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	for _, path := range lo.Must(filepath.Glob("../../../examples/userdata/*.yaml")) {
		b.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(b *testing.B) {
			f := newFixture(b)
			f.stock.CABundle = new(base64.StdEncoding.EncodeToString(certificate))
			var recipe awsv1.EC2NodeClass
			f.Expect(yaml.Unmarshal(lo.Must(os.ReadFile(path)), &recipe)).To(Succeed())
			class := newClass(awsv1.AMIFamilyCustom, *recipe.Spec.UserData)
			launch := Launch{NodeClass: class, NodeClaim: newClaim(), InstanceTypes: f.instanceTypes(class, "m5.large"), CapacityType: karpv1.CapacityTypeSpot}
			launch.Options = lo.Must(f.stock.CreateAMIOptions(f.ctx, class, launch.Labels(), nil))
			renderer := Renderer{Resolver: f.provider.dependencies.Resolver}
			b.ReportAllocs()
			for b.Loop() {
				lo.Must(renderer.Render(f.ctx, lo.Must(userdata.Parse(*class.Spec.UserData)), launch))
			}
			f.Expect(b.Elapsed() / time.Duration(b.N)).To(BeNumerically("<", time.Millisecond))
		})
	}
}
