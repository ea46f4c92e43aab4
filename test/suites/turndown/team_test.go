package turndown_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/environment"
)

func teamSpecs() {
	It("refuses what it could not honour", func() {
		type spec = v1alpha1.TurndownScheduleSpec
		base := newSchedule(v1alpha1.TurndownModeKeepOneNode)
		for message, edit := range map[string]func(*spec){
			"set both sleep and wake": func(s *spec) { s.Wake = "" },
			"nothing runs at night":   func(s *spec) { s.Controller, s.KeepAwake = v1alpha1.TurndownModeSleep, &v1alpha1.KeepAwake{} },
			"or use KeepOneNode":      func(s *spec) { s.Controller, s.Sleep, s.Wake = v1alpha1.TurndownModeSleep, "", "" },
			"maxDuration of zero":     func(s *spec) { s.KeepAwake = &v1alpha1.KeepAwake{MaxDuration: "0h"} },
			"write a date like": func(s *spec) {
				s.Exceptions = []v1alpha1.TurndownException{{State: "Awake", From: "2026-24-12", To: "2026-12-30"}}
			},
		} {
			schedule := base.DeepCopy()
			edit(&schedule.Spec)
			Expect(env.Client.Create(env.Context, schedule)).To(MatchError(ContainSubstring(message)))
		}
	})

	It("sleeps until a developer asks, tells the Pending pods how, and counts what that saved", func() {
		schedule := newSchedule(v1alpha1.TurndownModeKeepOneNode)
		schedule.Spec = v1alpha1.TurndownScheduleSpec{
			NodePoolSelector: &metav1.LabelSelector{}, KeepAwake: &v1alpha1.KeepAwake{},
			Exceptions: []v1alpha1.TurndownException{{State: v1alpha1.TurndownStateAsleep, From: "2020-01-01", To: "9999-12-31"}},
		}
		env.ExpectApplied(schedule)
		DeferCleanup(func() { env.ExpectUnannotated(dev.web, apis.AwakeUntilAnnotationKey) })
		awaitAsleep(schedule)
		Expect(env.NodeClaims(nil)).To(BeEmpty())
		Expect(env.EventuallyExpectEvent(&env.Pods(dev.web)[0], turndown.ReasonNodePoolAsleep).Message).
			To(And(ContainSubstring("NodePool apps is asleep until something wakes it"), HaveSuffix("wake -n "+dev.web.Namespace+" deployment/web --for 2h")))
		meter := environment.Current(env, schedule).Status.Savings.Tonight
		Expect(meter.Gone.DollarsPerHour.Float()).To(BeNumerically(">", 0), "the %d nodes have upstream's prices", meter.Gone.Nodes)
		time.Sleep(time.Until(meter.CountedUntil.Add(time.Second))) // Savings are counted in whole seconds.

		By("ignoring a time with no zone")
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: dev.web.Namespace}}
		env.ExpectAnnotated(namespace, apis.AwakeUntilAnnotationKey, "2099-01-01T10:00")
		Eventually(env.Kubectl).WithArguments("events", "-n", namespace.Name).Should(MatchRegexp(`AwakeUntilIgnored +Namespace/.* is not a time with a zone`))
		Expect(env.Plugin("turndown", "wake", "--cancel", "-n", namespace.Name)).To(ContainSubstring("no longer asks"))

		By("waking for no longer than maxDuration")
		Expect(env.Plugin("turndown", "wake", "-n", namespace.Name, "deployment/web", "--until", "9999-12-31T23:59Z")).Error().NotTo(HaveOccurred())
		env.EventuallyExpectEvent(dev.web, turndown.ReasonAwakeUntilShortened)
		awaitAwake(schedule)
		dev.expectDaytime()
		Expect(schedule.Status.NextTransition.Time.Time).To(BeTemporally("~", time.Now().Add(12*time.Hour), 10*time.Minute))
		Expect(env.Plugin("turndown", "calendar")).To(ContainSubstring("awake-until on Deployment " + namespace.Name + "/web"))

		total := environment.Current(env, schedule).Status.Savings.Total
		Expect(total.NodeHours.Float()).To(BeNumerically(">", 0))
		Expect(env.Metric("karpenter_lifecycle_turndown_saved_node_hours_total", nil)).To(BeNumerically("~", total.NodeHours.Float(), 1e-9))
		Expect(env.Plugin("status")).To(ContainSubstring("nights saved about $"))
	})
}
