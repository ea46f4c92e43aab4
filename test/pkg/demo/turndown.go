package demo

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

var turndownStory = Story{Title: "Turndown: sleep at night, wake in the morning", Run: func(s *Stage) {
	class := objects.NodeClass("office")
	// The story of AMI releases moves @latest, which would drift these nodes.
	class.Spec.AMISelectorTerms[0].Alias = "bottlerocket@latest"
	pool := objects.NodePool("office", class)
	app := objects.Deployment("office", 3, objects.InPool(pool))
	tools := map[string]string{"role": "office-tools"}
	_, err := s.AWS.CreateNodeGroup(simaws.NodeGroupOptions{Name: "office-tools", Size: 2, Labels: tools})
	s.Must(err)
	s.Apply(class, pool, app)
	s.AwaitReady(app)
	s.AwaitNodes(tools, 2)

	s.Say("A NodePool has three nodes and a managed node group has two. A TurndownSchedule has both sleep from 20:00 to 05:00.")
	schedule := &v1alpha1.TurndownSchedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec: v1alpha1.TurndownScheduleSpec{
			Sleep: "0 20 * * *", Wake: "0 5 * * *", NodePoolSelector: &metav1.LabelSelector{MatchLabels: pool.Labels},
			NodeGroupSelector: v1alpha1.NodeGroupSelector{ManagedNodeGroupSelectorTerms: []v1alpha1.NodeGroupSelectorTerm{{Name: "office-tools"}}},
		},
	}
	s.Apply(schedule)
	reached := func(state v1alpha1.TurndownState) func() bool {
		return func() bool { return s.Get(schedule) == nil && schedule.Status.State == state }
	}

	s.Say("An override brings the evening forward.")
	s.Command("kubectl karpenter turndown sleep office --for 8h")
	s.Show(s.Plugin("turndown", "sleep", "office", "--for", "8h"))
	s.Await("the schedule is Asleep", reached(v1alpha1.TurndownStateAsleep))
	s.AwaitNodes(tools, 0)
	s.Check("all five nodes are gone, and Karpenter launches none for the Pending pods", len(s.NodeClaims(objects.InPool(pool))) == 0)
	s.Say("The status keeps the group's size, and the command that would restore it with no controller running.")
	s.Show(strings.Join(schedule.Status.WakeCommands, "\n"))

	s.Say("Waking restores the group first, and then resumes the pool.")
	s.Command("kubectl karpenter turndown wake office --for 8h")
	s.Show(s.Plugin("turndown", "wake", "office", "--for", "8h"))
	s.AwaitNodes(tools, 2)
	s.AwaitReady(app)
	s.Await("the schedule is Awake, and the pods are running again", reached(v1alpha1.TurndownStateAwake))
}}
