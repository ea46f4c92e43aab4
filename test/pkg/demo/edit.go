package demo

import (
	"bytes"
	"strings"

	v1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var editStory = Story{Title: "Staged edits: a typo in userData costs one node", Run: tellStagedEdit}

func tellStagedEdit(s *Stage) {
	const typo = "--node-labels=team:checkout"
	class := objects.CustomNodeClass("edited", joinTemplate)
	// Another story publishes releases of the alias.
	class.Spec.AMISelectorTerms = []v1.AMISelectorTerm{{ID: s.AWS.EC2.RegisterImage(ec2.Image{Name: "edited-v1"}).ID}}
	pool := objects.NodePool(class.Name, class)
	app := objects.Deployment(class.Name, 3, objects.InPool(pool))
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: class.Name}, Spec: v1alpha1.AMIPolicySpec{
		NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels},
		NodeClassEdits:    v1alpha1.NodeClassEditsStaged,
		Stages:            []v1alpha1.Stage{{Name: "one", Nodes: new(intstr.FromInt32(1)), Soak: "1h"}},
		Health:            v1alpha1.ReleaseHealth{JoinTimeout: "20s", MaxFailedNodes: 1},
	}}
	rollout := func() v1alpha1.Rollout {
		s.Must(s.Get(policy))
		return lo.FirstOrEmpty(policy.Status.NodeClasses)
	}
	withTypo := func() []simaws.Instance {
		return lo.Filter(s.AWS.Instances(), func(instance simaws.Instance, _ int) bool { return bytes.Contains(instance.UserData, []byte(typo)) })
	}

	s.Say("One pool runs three replicas. Its AMIPolicy has nodeClassEdits: Staged, a stage of one node, and maxFailedNodes: 1.")
	s.Apply(class, pool, app, policy)
	s.AwaitReady(app)
	s.Await("the policy has recorded the class's spec", func() bool { return rollout().Reason == v1alpha1.RolloutUpToDate })
	ready := s.WatchReady(app)

	s.Say("Someone adds a kubelet flag to userData, with a colon where an equals sign belongs: '%s'. Stock Karpenter would launch every new node with it.", typo)
	s.Patch(class, func() { class.Spec.UserData = new(strings.TrimSpace(joinTemplate) + " '" + typo + "'\n") })
	s.Await("one node tries it", func() bool { return len(withTypo()) > 0 })
	s.Await("the edit is rejected:", func() bool { return rollout().Reason == v1alpha1.RolloutEditRejected })
	s.Show(rollout().Message)

	s.Say("The class still holds the typo, and the app is scaled up.")
	s.Patch(app, func() { app.Spec.Replicas = new(int32(4)) })
	s.AwaitReady(app)
	s.Check("the new node joined, with the stable userData", len(withTypo()) == 1)
	s.Check("no replica was lost", ready.Lowest() == 3)
}
