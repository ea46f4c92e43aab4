package demo

import (
	"fmt"
	"slices"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var driftStory = Story{Title: "Drift on request", Run: func(s *Stage) {
	const replicas = 4
	class := objects.NodeClass("web")
	class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@" + s.AWS.Recommended(simaws.AL2023).Version}}
	pool := objects.NodePool("web", class)
	app, inPool := objects.Deployment("web", replicas, objects.InPool(pool)), objects.InPool(pool)
	policy := &v1alpha1.DriftPolicy{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: v1alpha1.DriftPolicySpec{
		NodePoolSelector: metav1.LabelSelector{MatchLabels: pool.Labels},
		Maintenance: &v1alpha1.Maintenance{Windows: []v1alpha1.Window{
			{Schedule: fmt.Sprintf("0 %d * * *", time.Now().UTC().Add(12*time.Hour).Hour()), Duration: "4h"},
		}},
	}}
	driftedNodes := func() []string {
		return lo.FilterMap(s.NodeClaims(inPool), func(claim karpv1.NodeClaim, _ int) (string, bool) {
			drifted := claim.StatusConditions().Get(karpv1.ConditionTypeDrifted)
			return claim.Status.NodeName, drifted.IsTrue() && drifted.Reason == apis.DriftReasonRequested
		})
	}

	s.Say("A service has %d replicas, a PodDisruptionBudget that allows one to be down, and a nightly maintenance window.", replicas)
	s.Apply(class, pool, policy, app, objects.PDB(app, 1))
	s.AwaitReady(app)
	before := s.AwaitNodes(inPool, replicas)
	ready := s.WatchReady(app)
	s.ShowNodes("Before", inPool)

	s.Say("Two of its nodes have a fault that Karpenter cannot see. Ask for them to be replaced.")
	for _, node := range before[:2] {
		s.Command("kubectl annotate node %s %s=true", node.Name, apis.DriftRequestedAnnotationKey)
		s.Annotate(&node, apis.DriftRequestedAnnotationKey, "true")
	}
	s.Await("those two are Drifted, with the reason DriftRequested", func() bool {
		return lo.ElementsMatch(driftedNodes(), []string{before[0].Name, before[1].Name})
	})
	s.Await("the policy holds them until its window", func() bool {
		s.Must(s.Get(policy))
		return policy.Status.Drifted == 2 && policy.Status.NodePools[0].Reason == v1alpha1.DriftPoolMaintenanceClosed
	})
	table, err := s.Kubectl(s.Context, "get", "driftpolicy", policy.Name)
	s.Must(err)
	s.Command("kubectl get driftpolicy %s", policy.Name)
	s.Show(table)

	s.Say("Open the window now.")
	s.Command(`kubectl patch driftpolicy %s --type merge -p '{"spec":{"maintenance":null}}'`, policy.Name)
	s.Patch(policy, func() { policy.Spec.Maintenance = nil })
	s.Await("no Drifted node is left", func() bool { return len(driftedNodes()) == 0 })
	s.AwaitReady(app)
	after := s.AwaitNodes(inPool, replicas)
	s.ShowNodes("After", inPool)
	kept := lo.FilterMap(before, func(old corev1.Node, _ int) (string, bool) {
		return old.Name, slices.ContainsFunc(after, func(node corev1.Node) bool { return node.Name == old.Name })
	})
	s.Check("those two were replaced, and no other", slices.Equal(kept, []string{before[2].Name, before[3].Name}))
	s.Check(fmt.Sprintf("at least %d of %d replicas were ready throughout", replicas-1, replicas), ready.Lowest() >= replicas-1)
}}
