package userdata

import (
	"os"
	"path/filepath"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet/bootstrap"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

var dedicated = corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}

func tolerating(w workload) workload {
	w.app.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: dedicated.Key, Operator: corev1.TolerationOpExists}}
	return w
}

var _ = Describe("A template", func() {
	It("gives each pool of a class its own labels, taints and kubelet settings", func() {
		web := custom("web", joins+"# {{ .ClusterName }} {{ .ClusterEndpoint }} {{ .Labels.team }} {{ len .Taints }}\n")
		web.class.Spec.Kubelet = v1.KubeletConfiguration{"maxPods": v1.JSONValue(42)}
		web.pool.Spec.Template.Labels = map[string]string{"team": "web"}
		batch := tolerating(newWorkload("batch", web.class))
		batch.pool.Spec.Template.Labels = map[string]string{"team": "batch"}
		batch.pool.Spec.Template.Spec.Taints = []corev1.Taint{dedicated}
		web.apply()
		batch.apply()

		Expect(userDataOf(web.node())).To(And(HavePrefix("#!/bin/sh\n"), HaveSuffix("# sandbox "+sandbox.ClusterEndpoint+" web 1\n")))
		node := batch.node()
		Expect(userDataOf(node)).To(HaveSuffix(" batch 2\n"))
		// With this label Karpenter copies no taints, so the kubelet brought them.
		Expect(node.Labels).To(HaveKeyWithValue(karpv1.NodeDoNotSyncTaintsLabelKey, "true"))
		Expect(node.Spec.Taints).To(ContainElement(dedicated))
		Expect(node.Status.Capacity.Pods().Value()).To(BeEquivalentTo(42))
		Expect(env.Metric("karpenter_lifecycle_userdata_renders_total", map[string]string{"nodeclass": "web", "result": "Success"})).To(BeNumerically(">=", 2))
		Expect(env.Metric("karpenter_lifecycle_userdata_render_duration_seconds", map[string]string{"nodeclass": "web"})).To(BeNumerically(">", 0))
		Expect(env.Metric("karpenter_lifecycle_userdata_template_valid", map[string]string{"nodeclass": "web"})).To(BeEquivalentTo(1))
	})

	It("is merged into the bootstrap of another family, or gzipped", func() {
		merged := newWorkload("merged", objects.NodeClass("merged"))
		merged.class.Spec.UserData = new(marker + "#!/bin/sh\necho {{ .NodePool }} in {{ .Region }}\n")
		merged.apply()
		zipped := custom("zipped", "## template: karpenter gzip\n#!/bin/sh\nkubelet {{ .KubeletArgs }}\n# {{ repeat 50000 \"x\" }}\n").apply()

		Expect(userDataOf(merged.node())).To(And(MatchRegexp(`echo merged in \w+-`), ContainSubstring("kind: NodeConfig")))
		node := zipped.node()
		Expect(userDataOf(node)).To(HavePrefix("\x1f\x8b"))
		Expect(node.Labels).To(HaveKey(karpv1.NodeDoNotSyncTaintsLabelKey))
	})

	It("needs its marker, without which the text passes byte for byte", func() {
		const text = "\r\n#!/bin/sh\r\n\r\necho {{ .ClusterName }}"
		w := custom("unmarked", text).apply()
		Expect(userDataOf(w.node())).To(Equal(text))
		Expect(env.EventuallyExpectEvent(w.class, apis.ReasonUserDataMarkerMissing).Message).To(ContainSubstring("line 4 uses .ClusterName"))

		w.edit(marker + text)
		env.EventuallyExpectEvent(w.class, apis.ReasonUserDataTaintMissing)
	})

	It("is launched with a warning if its reader would not take it", func() {
		w := custom("malformed", marker+"#!/bin/sh\r\nkubelet {{ .KubeletArgs }}\n").apply()
		Expect(env.EventuallyExpectEvent(w.class, apis.ReasonUserDataMalformed).Message).To(ContainSubstring("line 1 of the output ends in a carriage return"))
		Expect(userDataOf(w.node())).To(HavePrefix("#!/bin/sh\r\n"))
	})

	It("gives a node what the preview printed", func() {
		w := custom("previewed", joins+"# {{ .ClusterEndpoint }}\n")
		w.class.Spec.Kubelet = v1.KubeletConfiguration{"clusterDNS": v1.JSONValue([]string{"169.254.20.10"})}
		w.pool.Spec.Template.Spec.Requirements = append(w.pool.Spec.Template.Spec.Requirements,
			karpv1.NodeSelectorRequirementWithMinValues{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"m5.large"}})
		node := w.apply().node()

		manifests, err := env.Kubectl("get", "ec2nodeclasses,nodepools", "-o", "yaml")
		Expect(err).NotTo(HaveOccurred())
		path := filepath.Join(GinkgoT().TempDir(), "all.yaml")
		Expect(os.WriteFile(path, []byte(manifests), 0o600)).To(Succeed())
		Expect(env.Plugin("render", "-f", path, "--nodepool", "previewed", "--cluster-endpoint", sandbox.ClusterEndpoint)).To(HaveSuffix("\n" + userDataOf(node)))
	})

	It("from each recipe registers a node with its pool's labels and taints", func() {
		env.ExpectApplied(
			objects.TemplateSecret("kubeadm-join", map[string]string{"token": "abcdef.0123456789abcdef\n"}),
			objects.TemplateSecret("k3s-join", map[string]string{"server": "https://k3s.invalid:6443", "token": "K10a::server:b\n"}),
			objects.TemplateSecret("rke2-join", map[string]string{"server": "https://rke2.invalid:9345", "token": "K10a::server:b\n"}),
			objects.TemplateSecret("talos-join", map[string]string{"machine.token": "a.b", "machine.ca.crt": "Q0E=", "cluster.id": "aWQ=", "cluster.secret": "cw==", "cluster.token": "c.d"}),
		)
		recipes := lo.Map(lo.Must(filepath.Glob(filepath.Join(env.Root, "examples/userdata/*.yaml"))), func(path string, _ int) workload {
			applied := env.ExpectAppliedFile(path)
			w := tolerating(newWorkload(applied[0].GetName(), applied[0].(*v1.EC2NodeClass)))
			w.pool = applied[1].(*karpv1.NodePool)
			// As a user would, point it at this account's image and network.
			here := objects.NodeClass("").Spec
			env.ExpectPatched(w.class, func() {
				spec := &w.class.Spec
				spec.AMISelectorTerms, spec.SubnetSelectorTerms, spec.SecurityGroupSelectorTerms = here.AMISelectorTerms, here.SubnetSelectorTerms, here.SecurityGroupSelectorTerms
			})
			return w.apply()
		})
		Expect(recipes).NotTo(BeEmpty())
		for _, w := range recipes {
			By(w.class.Name)
			Expect(bootstrap.Parse(userDataOf(w.node()))).To(And(
				HaveField("Labels", HaveKeyWithValue("team", "batch")), HaveField("Taints", ConsistOf(dedicated, karpv1.UnregisteredNoExecuteTaint))))
		}
	})
})
