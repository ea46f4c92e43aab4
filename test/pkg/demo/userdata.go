package demo

import (
	"slices"
	"strings"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/kubelet"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/sandbox"
)

const joinTemplate = `## template: karpenter
#!/bin/bash
/opt/join {{ .ClusterName }} {{ .ClusterEndpoint }}
{{- range .KubeletArgs }} \
  {{ shellQuote . }}
{{- end }}
`

var userDataStory = Story{Title: "userData templates: one custom image for every pool", Run: func(s *Stage) {
	class := objects.CustomNodeClass("custom", joinTemplate)
	class.Spec.AMISelectorTerms = []v1.AMISelectorTerm{{ID: s.AWS.EC2.RegisterImage(ec2.Image{Name: "own-image-v1"}).ID}}
	s.Say("Stock Karpenter tells a Custom node nothing about its pool. This class's userData is a template:")
	s.Show(joinTemplate)

	taint := corev1.Taint{Key: "dedicated", Value: "etl", Effect: corev1.TaintEffectNoSchedule}
	shop, etl := objects.NodePool("shop", class), objects.NodePool("etl", class)
	etl.Spec.Template.Spec.Taints = []corev1.Taint{taint}
	s.Apply(class)
	for _, pool := range []*karpv1.NodePool{shop, etl} {
		pool.Spec.Template.Labels = map[string]string{"team": pool.Name}
		app := objects.Deployment(pool.Name, 1, objects.InPool(pool))
		app.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: taint.Key, Operator: corev1.TolerationOpExists}}
		s.Apply(pool, app)
	}
	inClass := map[string]string{v1.LabelNodeClass: class.Name}
	s.AwaitNodes(inClass, 2)
	s.ShowNodes("Two pools share it", inClass, "team")

	node := s.AwaitNodes(objects.InPool(etl), 1)[0]
	instance, _ := s.AWS.EC2.Instance(kubelet.InstanceID(&node))
	s.Say("The etl node booted with:")
	s.Show(string(instance.UserData))
	s.Check("it got the cluster's name and endpoint", strings.Contains(string(instance.UserData), objects.ClusterName+" "+sandbox.ClusterEndpoint))
	s.Check("it joined with its pool's label and taint", node.Labels["team"] == etl.Name && slices.Contains(node.Spec.Taints, taint))

	showBrokenTemplate(s, class, inClass)
}}

func showBrokenTemplate(s *Stage, class *v1.EC2NodeClass, inClass map[string]string) {
	s.Say("Someone mistypes .ClusterName.")
	s.Patch(class, func() { class.Spec.UserData = new(strings.Replace(joinTemplate, ".ClusterName", ".Clustername", 1)) })
	s.Await("the class is not Ready, and says why:", func() bool { return s.Get(class) == nil && class.StatusConditions().Root().IsFalse() })
	s.Show(class.StatusConditions().Get(v1.ConditionTypeValidationSucceeded).Message)
	claims := s.NodeClaims(inClass)
	s.Check("both nodes stay, and neither drifts", len(claims) == 2 && !slices.ContainsFunc(claims, func(claim karpv1.NodeClaim) bool {
		return claim.StatusConditions().Get(karpv1.ConditionTypeDrifted).IsTrue()
	}))

	s.Patch(class, func() { class.Spec.UserData = new(joinTemplate) })
	s.Await("undoing the edit makes it Ready again", func() bool { return s.Get(class) == nil && class.StatusConditions().Root().IsTrue() })
}
