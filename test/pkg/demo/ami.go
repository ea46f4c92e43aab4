package demo

import (
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var amiStory = Story{Title: "AMI releases: a bad one is caught in the canary, and a good one reaches every node", Run: tellAMIReleases}

func tellAMIReleases(s *Stage) {
	class := objects.NodeClass("patched")
	canary, main := objects.NodePool("patched-canary", class), objects.NodePool("patched-main", class)
	canary.Labels["ring"] = "canary"
	canaryApp, mainApp := objects.Deployment(canary.Name, 2, objects.InPool(canary)), objects.Deployment(main.Name, 2, objects.InPool(main))
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "patched"}, Spec: v1alpha1.AMIPolicySpec{
		NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels},
		Stages:            []v1alpha1.Stage{{Name: "canary", NodePoolSelector: metav1.LabelSelector{MatchLabels: map[string]string{"ring": "canary"}}, Soak: "3s"}},
		Health:            v1alpha1.ReleaseHealth{JoinTimeout: "15s", MaxFailedNodes: 2},
	}}
	inClass := map[string]string{awsv1.LabelNodeClass: class.Name}
	rollout := func() v1alpha1.Rollout {
		s.Must(s.Get(policy))
		return lo.FirstOrEmpty(policy.Status.NodeClasses)
	}
	allOn := func(wanted simaws.Release) func() bool {
		return func() bool {
			claims := s.NodeClaims(inClass)
			return len(claims) == 4 && lo.EveryBy(claims, func(claim karpv1.NodeClaim) bool { return claim.Status.ImageID == wanted.ImageID() })
		}
	}
	list := func() {
		s.Command("kubectl karpenter ami list %s", policy.Name)
		s.Show(s.Plugin("ami", "list", policy.Name))
	}

	s.Say("Two NodePools share an EC2NodeClass on al2023@latest. An AMIPolicy makes one of them the canary, with its waits cut to seconds:")
	spec, err := yaml.Marshal(policy.Spec)
	s.Must(err)
	s.Show(string(spec))
	stable := s.AWS.Recommended(simaws.AL2023)
	s.Apply(class, canary, main, canaryApp, mainApp, policy)
	s.AwaitReady(canaryApp)
	s.AwaitReady(mainApp)
	s.AwaitNodes(inClass, 4)
	s.ShowNodes("Before", inClass)

	canaryReady, mainReady := s.WatchReady(canaryApp), s.WatchReady(mainApp)
	bad, err := s.AWS.Publish(simaws.ReleaseOptions{Broken: true})
	s.Must(err)
	s.Say("AWS publishes %s. Its instances boot, but never join the cluster.", bad.Version)
	s.Await("the canary pool tries it", func() bool { return lo.FromPtr(rollout().Candidate).Nodes > 0 || len(rollout().Rejected) > 0 })
	s.Await("it is rejected when two nodes have failed to join", func() bool { return len(rollout().Rejected) > 0 })
	s.Await("the failed instances are gone, and every node is on "+stable.Version, allOn(stable))
	s.Check("no instance outside the canary ran it", !lo.SomeBy(s.AWS.Instances(), func(instance simaws.Instance) bool {
		return instance.ImageID == bad.ImageID() && instance.Tags[karpv1.NodePoolLabelKey] == main.Name
	}))
	s.Check("no replica was lost", canaryReady.Lowest() == 2 && mainReady.Lowest() == 2)
	list()

	good, err := s.AWS.Publish(simaws.ReleaseOptions{})
	s.Must(err)
	s.Say("AWS publishes the fix, %s. Nobody touches the cluster.", good.Version)
	s.Await("it passes the canary, and becomes the stable release", func() bool { return lo.FromPtr(rollout().Stable).Name == good.Version })
	s.Await("every node is on it", allOn(good))
	s.AwaitNodes(inClass, 4)
	s.ShowNodes("After", inClass)
}
