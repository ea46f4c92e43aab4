package turndown_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

// newTeamWorld takes requests from the namespace "team", and not from "default".
func newTeamWorld(t *testing.T) *world {
	w := newWorld(t, keepOne)
	selected := map[string]string{"keep-awake": "true"}
	w.Schedule.Spec.KeepAwake = &v1alpha1.KeepAwake{NamespaceSelector: &metav1.LabelSelector{MatchLabels: selected}, MaxDuration: "4h"}
	w.Namespaces = map[string]*corev1.Namespace{
		"team": {ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: selected}}, "default": {ObjectMeta: metav1.ObjectMeta{Name: "default"}},
	}
	return w
}

func (w *world) ask(namespace, until string) {
	w.Namespaces[namespace].Annotations = map[string]string{apis.AwakeUntilAnnotationKey: until}
}

func (w *world) askOnDeployment(name, until string) {
	w.Deployments = append(w.Deployments, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", Name: name, Annotations: map[string]string{apis.AwakeUntilAnnotationKey: until},
	}})
}

func (w *world) notices() []string {
	return lo.Map(turndown.Decide(w.observe()).Notices, func(n turndown.Notice, _ int) string {
		return fmt.Sprintf("%s %s/%s %s %s: %s", n.Object.Kind, n.Object.Namespace, n.Object.Name, n.Type, n.Reason, n.Message)
	})
}

func TestTheLatestRequestKeepsTheScheduleAwake(t *testing.T) {
	w := newTeamWorld(t)
	w.runAt(evening)
	w.ask("team", "2026-03-03T21:00:00Z")
	w.askOnDeployment("api", "2026-03-03 23:00 +01:00")
	w.run()
	w.expectDaytime()
	w.Expect(w.condition("Asleep").Message).To(Equal("Awake until 2026-03-03T22:00:00Z, because of awake-until on Deployment team/api"))
	w.Expect(w.notices()).To(ContainElement("Namespace team/team Normal KeptAwake: This keeps TurndownSchedule nights awake until 2026-03-03T21:00:00Z"))
	w.Expect(w.Records).To(BeEmpty())

	w.runAt("2026-03-03T22:00:00Z")
	w.expect(asleep, turndown.ReasonAsleep)
	w.Expect(w.Schedule.Status.AwakeRequests).To(BeEmpty())
	w.Expect(w.notices()).To(BeEmpty())
}

func TestRequestsThatDoNotCount(t *testing.T) {
	const later = "2026-03-03T23:00:00Z"
	for cause, given := range map[string]func(*world){
		`"2026-03-03T23:00" is not a time with a zone`:  func(w *world) { w.ask("team", "2026-03-03T23:00") },
		`"2026-03-04" is not a time with a zone`:        func(w *world) { w.askOnDeployment("api", "2026-03-04") },
		`"2h\x1b" is not a time with a zone`:            func(w *world) { w.ask("team", "2h\x1b") },
		"no TurndownSchedule selects namespace default": func(w *world) { w.ask("default", later) },
		"has an override that keeps it asleep":          func(w *world) { w.ask("team", later); w.override(asleep, at(morning)) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newTeamWorld(t)
			given(w)
			w.runAt(evening)
			w.expect(asleep, turndown.ReasonAsleep)
			w.Expect(w.notices()).To(ConsistOf(And(ContainSubstring("Warning AwakeUntilIgnored"), ContainSubstring(cause))))
		})
	}
}

func TestARequestThatAnotherScheduleTakesIsNoMistake(t *testing.T) {
	w := newTeamWorld(t)
	w.Others = []*v1alpha1.TurndownSchedule{{Spec: v1alpha1.TurndownScheduleSpec{KeepAwake: &v1alpha1.KeepAwake{}}}}
	w.ask("default", morning)
	w.Expect(w.notices()).To(BeEmpty())
}

func TestMaxDurationRunsOnceForEachValue(t *testing.T) {
	w := newTeamWorld(t)
	w.Schedule.Spec.Sleep, w.Schedule.Spec.Wake = "", ""
	w.ask("team", "9999-12-31T23:59:59-12:00")
	w.runAt(evening)
	w.Expect(w.Schedule.Status.AwakeRequests).To(ConsistOf(HaveField("Requested.Time", at("9999-12-31T23:59:59Z"))))
	w.Expect(w.notices()).To(ConsistOf(ContainSubstring("AwakeUntilShortened: TurndownSchedule nights allows 4h at a time, so this keeps it awake only until 2026-03-04T00:00:00Z")))

	for _, now := range []string{"2026-03-03T23:00:00Z", "2026-03-04T00:00:00Z", "2026-03-04T12:00:00Z"} {
		w.restoreWithoutStatus()
		w.runAt(now)
		w.Expect(w.Schedule.Status.State).To(Equal(lo.Ternary(now < "2026-03-04", awake, asleep)), now)
	}
	w.Expect(w.Schedule.Status.NextTransition).To(BeNil())
	w.Expect(w.Schedule.Status.Warnings).To(BeEmpty())
	w.Expect(w.notices()).To(ConsistOf(ContainSubstring("which ended at 2026-03-04T00:00:00Z; give a new time")))

	w.ask("team", "2026-03-04T13:00:00Z")
	w.run()
	w.expectDaytime()
}

func TestRequestsThatCannotBeReadStand(t *testing.T) {
	w := newTeamWorld(t)
	w.ask("team", "2026-03-03T21:00:00Z")
	w.run()
	w.Namespaces, w.GroupsErr = nil, errors.New("listing namespaces")
	w.runAt(evening)
	w.expect(awake, turndown.ReasonAwake)
	w.runAt("2026-03-03T21:00:00Z")
	w.expect(going, v1alpha1.ReasonRetrying)
	w.Expect(w.taken).To(BeEmpty())
}

func TestStaleRequestsNeitherOverflowTheStatusNorCrowdOutANewOne(t *testing.T) {
	w := newTeamWorld(t)
	for i := range 150 {
		w.askOnDeployment(fmt.Sprint("stale-", i), "2099-01-01T00:00:00Z")
	}
	w.pass()
	w.runAt("2026-03-03T23:00:00Z")
	w.expect(asleep, turndown.ReasonAsleep)
	for i := range 150 {
		w.askOnDeployment(fmt.Sprint("new-", i), fmt.Sprintf("2026-03-04T%02d:%02d:00Z", i/60, i%60))
	}
	w.pass()
	w.Expect(w.Schedule.Status.AwakeRequests).To(HaveLen(200))
	w.Expect(w.Schedule.Status.NextTransition.Time.Time).To(Equal(at("2026-03-04T02:29:00Z")))
}

func TestAPendingPodHearsWhy(t *testing.T) {
	const until = "Normal NodePoolAsleep: NodePool apps is asleep until 2026-03-04T05:00:00Z, by TurndownSchedule nights. To wake it, run: kubectl karpenter turndown wake "
	w := newTeamWorld(t)
	w.Schedule.Spec.NodePoolSelector.MatchLabels = map[string]string{"name": "apps"}
	w.NodePools[0].Spec.Template.Labels = map[string]string{"role": "apps"}
	w.pod("web-1").Namespace = "team"
	w.runAt(evening)
	for _, name := range []string{"web-0", "web-1", "coredns-0", "coredns-1"} {
		w.pod(name).Status.Conditions = append(w.pod(name).Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable})
	}
	w.addPod("default", "gpu", "gpus", "app", "gpu")
	w.pod("gpu").Status = w.pod("web-0").Status
	w.Expect(w.notices()).To(ConsistOf("Pod default/web-0 "+until+"nights --for 2h", "Pod team/web-1 "+until+"-n team --for 2h"))

	w.pod("web-1").Labels["pod-template-hash"] = "5d8f7c"
	w.pod("web-1").OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-5d8f7c", Controller: new(true)}}
	w.Expect(w.notices()).To(ContainElement("Pod team/web-1 " + until + "-n team deployment/web --for 2h"))

	w.addPool("awake", 0).Spec.Template.Labels = map[string]string{"role": "apps"}
	w.Expect(w.notices()).To(BeEmpty(), "another pool would take them")
}
