package demo

import (
	"fmt"
	"slices"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/groupfixture"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var nodeGroupStory = Story{Title: "Node groups follow Karpenter's AMI", Run: func(s *Stage) {
	const name, size = "system", 3
	inGroup, first := groupfixture.Marks(name), s.AWS.Recommended(aws.Bottlerocket)
	class, binding, app := objects.NodeClass(name), groupfixture.Binding(name), objects.Deployment(name, size, inGroup)
	class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "bottlerocket@" + first.Version}}
	binding.Spec.Maintenance = &v1alpha1.Maintenance{Windows: []v1alpha1.Window{
		{Schedule: fmt.Sprintf("0 %d * * *", time.Now().UTC().Add(12*time.Hour).Hour()), Duration: "4h"},
	}}
	is := func(reason v1alpha1.NodeGroupReason) func() bool {
		return func() bool {
			s.Must(s.Get(binding))
			return lo.FirstOrEmpty(binding.Status.Groups).Reason == reason
		}
	}

	s.Say("An Auto Scaling group of %d nodes runs a service whose PodDisruptionBudget allows one replica to be down.\n"+
		"A NodeGroupBinding with a nightly window ties the group to an EC2NodeClass.", size)
	_, err := s.AWS.CreateGroup(aws.GroupOptions{Name: name, Size: size, ImageID: first.ImageID(), Tags: inGroup, Labels: inGroup})
	s.Must(err)
	s.Apply(class, binding, app, objects.PDB(app, 1))
	s.AwaitReady(app)
	s.Await("the group is up to date", is(v1alpha1.NodeGroupUpToDate))
	ready, pods := s.WatchReady(app), groupfixture.WatchDrains(s.Context, s.AWS, s.Client, name)
	s.ShowNodes("Before", inGroup)

	release, err := s.AWS.Publish(aws.ReleaseOptions{Family: aws.Bottlerocket, Unlisted: true})
	s.Must(err)
	s.Say("The class moves to a new release.")
	s.Command(`kubectl patch ec2nodeclass %s --type merge -p '{"spec":{"amiSelectorTerms":[{"alias":"bottlerocket@%s"}]}}'`, name, release.Version)
	s.Patch(class, func() { class.Spec.AMISelectorTerms[0].Alias = "bottlerocket@" + release.Version })
	s.Await("the group waits for its window", is(v1alpha1.NodeGroupAwaitingWindow))
	s.Check("its launch template has the new AMI, and no instance refresh has started",
		groupfixture.Launches(s.AWS, name) == release.ImageID() && len(groupfixture.Refreshes(s.AWS, name)) == 0)
	table, err := s.Kubectl(s.Context, "get", "nodegroupbinding", name)
	s.Must(err)
	s.Command("kubectl get nodegroupbinding %s", name)
	s.Show(table)

	s.Say("Open the window now. Each old node is drained once its replacement is Ready.")
	s.Command(`kubectl patch nodegroupbinding %s --type merge -p '{"spec":{"maintenance":null}}'`, name)
	s.Patch(binding, func() { binding.Spec.Maintenance = nil })
	s.Await("the group is up to date again", is(v1alpha1.NodeGroupUpToDate))
	s.AwaitReady(app)
	after := s.AwaitNodes(inGroup, size)
	s.ShowNodes("After", inGroup)
	s.Check("every node runs the new AMI", lo.EveryBy(after, func(node corev1.Node) bool { return s.Kubelet.ImageOf(node.Name) == release.ImageID() }))
	s.Check(fmt.Sprintf("all %d old nodes were empty when they were terminated", size), slices.Equal(pods(), make([]int, size)))
	s.Check(fmt.Sprintf("at least %d of %d replicas were ready throughout", size-1, size), ready.Lowest() >= size-1)
}}
