package userdata

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

var _ = Describe("With no endpoint configured, the controller", func() {
	noEndpoint := map[string]string{"CLUSTER_ENDPOINT": ""}
	describeClusterFails := func(code string) {
		env.AWS.Inject(simaws.Fault{Service: "eks", Operation: "DescribeCluster", Code: code})
	}

	It("starts without EKS, and launches the classes that need no endpoint", func() {
		describeClusterFails("ResourceNotFoundException")
		Expect(restartWith(noEndpoint)).To(Succeed())
		free := custom("needs-none", joins+`# {{ .ClusterEndpoint | default "none" }}`).apply()
		prints := custom("prints-endpoint", joins+"# {{ .ClusterEndpoint }}").apply()
		al2023 := newWorkload("al2023", objects.NodeClass("al2023")).apply()

		Expect(userDataOf(free.node())).To(HaveSuffix("# none"))
		Expect(prints.expectInvalid(apis.ReasonClusterEndpointUnknown).Message).To(And(HavePrefix("spec.userData line 4: "), ContainSubstring("--cluster-endpoint")))
		Expect(al2023.expectInvalid(apis.ReasonClusterEndpointUnknown).Message).To(HavePrefix("amiFamily AL2023 needs the cluster endpoint"))
	})

	It("exits on an error that may pass, or where EKS is promised, and otherwise takes the endpoint from EKS", func() {
		describeClusterFails("ServerException")
		Expect(restartWith(noEndpoint)).To(MatchError(ContainSubstring("ServerException")))

		env.AWS.ClearFaults()
		describeClusterFails("ResourceNotFoundException")
		env.Controller.Configure(sandbox.ControllerOptions{Env: map[string]string{"CLUSTER_ENDPOINT": "", "EKS_CONTROL_PLANE": "true"}})
		Expect(env.Controller.Start(env.Context)).To(MatchError(ContainSubstring("ResourceNotFoundException")))

		env.AWS.ClearFaults()
		env.Controller.Configure(sandbox.ControllerOptions{Env: noEndpoint})
		env.StartController()
		Expect(userDataOf(custom("discovered", joins+"# {{ .ClusterEndpoint }}").apply().node())).To(HaveSuffix(sandbox.ClusterEndpoint))
	})
})
