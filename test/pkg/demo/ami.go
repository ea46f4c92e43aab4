package demo

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/symptom"
)

var amiStory = Story{Title: "AMI releases: an image that boots but crashes the app costs one canary, and its fix reaches every node", Run: tellAMIReleases}

func tellAMIReleases(s *Stage) {
	const nodes = 4
	class := objects.NodeClass("store")
	pool := objects.NodePool("store", class)
	inPool := objects.InPool(pool)
	app := objects.Deployment("checkout", nodes, inPool)
	policy := &v1alpha1.AMIPolicy{ObjectMeta: metav1.ObjectMeta{Name: "store"}, Spec: v1alpha1.AMIPolicySpec{
		NodeClassSelector: metav1.LabelSelector{MatchLabels: class.Labels},
		Stages:            []v1alpha1.Stage{{Name: "canary", Nodes: new(intstr.FromInt32(1)), Soak: "10s"}},
		Health:            v1alpha1.ReleaseHealth{Workloads: &v1alpha1.WorkloadHealth{UnreadyFor: "10s"}},
	}}
	rollout := func() v1alpha1.Rollout {
		s.Must(s.Get(policy))
		return lo.FirstOrEmpty(policy.Status.NodeClasses)
	}
	allOn := func(wanted simaws.Release) func() bool {
		return func() bool {
			claims := s.NodeClaims(inPool)
			return len(claims) == nodes && lo.EveryBy(claims, func(claim karpv1.NodeClaim) bool { return claim.Status.ImageID == wanted.ImageID() })
		}
	}

	s.Say("The app %s runs on %d nodes of al2023@latest. An AMIPolicy tries each release on one of them. It knows nothing of the app, and its waits are cut to seconds:", app.Name, nodes)
	spec, err := yaml.Marshal(policy.Spec)
	s.Must(err)
	s.Show(string(spec))
	stable := s.AWS.Recommended(simaws.AL2023)
	s.Apply(class, pool, app, policy)
	s.AwaitReady(app)
	before := s.AwaitNodes(inPool, nodes)
	s.ShowNodes("Before", inPool)

	ready := s.WatchReady(app)
	bad, err := s.AWS.Publish(simaws.ReleaseOptions{Symptoms: []symptom.Rule{{Pods: symptom.Crash, Labels: app.Labels}}})
	s.Must(err)
	s.Say("AWS publishes %s. Its nodes boot and are Ready, but %s crashes on them.", bad.Version, app.Name)
	s.Await("one node tries it, and it is rejected", func() bool { return len(rollout().Rejected) > 0 })
	s.Await("the canary is gone, and every node is on "+stable.Version, allOn(stable))
	s.AwaitReady(app)
	s.Check("one instance ran it", lo.CountBy(s.AWS.Instances(), func(instance simaws.Instance) bool { return instance.ImageID == bad.ImageID() }) == 1)
	s.Check("the other nodes, and their replicas, were never touched", ready.Lowest() == nodes-1 &&
		lo.CountBy(lo.ToSlicePtr(before), func(node *corev1.Node) bool { return s.Get(node) == nil }) == nodes-1)
	s.Command("kubectl karpenter ami list %s", policy.Name)
	s.Show(s.Plugin("ami", "list", policy.Name))

	good, err := s.AWS.Publish(simaws.ReleaseOptions{})
	s.Must(err)
	s.Say("AWS publishes the fix, %s. Nobody touches the cluster.", good.Version)
	s.Await("it passes the canary, and becomes the stable release", func() bool { return lo.FromPtr(rollout().Stable).Name == good.Version })
	s.Await("every node is on it", allOn(good))
	s.AwaitReady(app)
	s.AwaitNodes(inPool, nodes)
	s.ShowNodes("After", inPool)
}
