package upgrade_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

const (
	objectsFile = "objects.yaml"
	accountFile = "account.yaml"
)

// account is what it takes to bring a new simulated AWS to where the recorded one was.
type account struct {
	RecordedAt        time.Time
	KubernetesVersion string
	// Network is the IDs of the subnets, and then of the security groups.
	Network   []string
	Releases  []release
	Instances []instance
	// GroupCalls are the released controller's changes to the groups, in order.
	GroupCalls []call
	RefreshID  string
}

type release struct {
	Version  string
	Created  time.Time
	Broken   bool
	ImageIDs map[string]string
}

// instance is one that a group ever had, or one of Karpenter's that is running.
type instance struct {
	ID, NodeName, Type, ImageID, SubnetID string
	Group                                 string            `json:",omitempty"`
	Tags                                  map[string]string `json:",omitempty"`
}

type call struct {
	Service, Operation string
	Input              json.RawMessage
}

func read(dir, name string) string { return string(lo.Must(os.ReadFile(filepath.Join(dir, name)))) }

func network() []string {
	var ids []string
	for _, subnet := range env.AWS.EC2.Subnets() {
		ids = append(ids, subnet.ID)
	}
	for _, group := range env.AWS.EC2.SecurityGroups() {
		ids = append(ids, group.ID)
	}
	return ids
}

func imageIDs(r aws.Release) map[string]string {
	ids := map[string]string{}
	for variant, image := range r.Images {
		ids[variant.Architecture+"/"+variant.Accelerator] = image.ID
	}
	return ids
}

var _ = Describe("The present types", func() {
	for _, dir := range recordings() {
		It("decode strictly, and encode whole, the objects in "+dir, func() {
			var ours []string
			for _, stored := range lo.Must(cluster.Decode([]byte(read(dir, objectsFile)))) {
				kind, encoded := stored.GetObjectKind().GroupVersionKind(), lo.Must(json.Marshal(stored))
				typed := lo.Must(scheme.Scheme.New(kind))
				Expect(strictjson.UnmarshalStrict(encoded, typed)).To(BeEmpty(), "%s %s", kind.Kind, stored.GetName())
				if kind.Group == apis.Group { // Upstream's types add nulls.
					// The API server fills in this default, which the type leaves out.
					whole := bytes.ReplaceAll(encoded, []byte(`"dryRun":false,`), nil)
					Expect(json.Marshal(typed)).To(MatchJSON(whole), "%s %s", kind.Kind, stored.GetName())
					ours = append(ours, kind.Kind)
				}
			}
			Expect(ours).To(ContainElements("AMIPolicy", "DriftPolicy", "NodeGroupBinding", "TurndownSchedule"))
		})
	}
})
