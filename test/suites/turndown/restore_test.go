package turndown_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/objects"
)

func restoreSpecs() {
	records := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: objects.Namespace, Name: turndown.RecordsName}}
	stayAwake := func(schedule *v1alpha1.TurndownSchedule) {
		env.ExpectPatched(schedule, func() {
			schedule.Spec.Override = &v1alpha1.TurndownOverride{State: v1alpha1.TurndownStateAwake, Until: v1alpha1.Time(in(3 * time.Hour))}
		})
	}

	It("keeps its nodes through a recreation and a restore at night, and wakes the groups at their sizes", func() {
		schedule := atNight(newSchedule(v1alpha1.TurndownModeKeepOneNode))
		env.ExpectApplied(schedule)
		awaitAsleep(schedule)
		Eventually(nodeNames).WithArguments(map[string]string{}).Should(HaveLen(2))
		kept := nodeNames(nil)

		By("waking once and going back to sleep when it is recreated")
		env.Recreate(schedule)
		awaitAsleep(schedule)
		Eventually(nodeNames).WithArguments(map[string]string{}).Should(Equal(kept))

		By("changing nothing when it is restored")
		writes := len(groupWrites())
		env.RestoreWithoutStatus(schedule)
		env.EventuallyExpectEvent(schedule, turndown.ReasonStatusRecovered)
		awaitAsleep(schedule)
		Expect(groupWrites()).To(HaveLen(writes))
		Expect(nodeNames(nil)).To(Equal(kept))

		By("waking when it is restored again, and the night ends before the controller sees it")
		env.KillController()
		env.RestoreWithoutStatus(schedule)
		stayAwake(schedule)
		env.StartController()
		awaitAwake(schedule)
		dev.expectDaytime()
		env.EventuallyExpectGone(records)
	})

	It("wakes every group and removes the wake actions after a restore with no node running", func() {
		schedule := atNight(newSchedule(v1alpha1.TurndownModeSleep))
		env.ExpectApplied(schedule)
		expectNothingRunning(schedule)
		env.RestoreWithoutStatus(schedule)

		wakeTheControllersGroup()
		awaitAwake(schedule)
		Expect(schedule.Status.WokenEarlyUntil).NotTo(BeNil())
		dev.expectDaytime()

		By("forgetting the early wake at the next edit")
		stayAwake(schedule)
		env.EventuallyExpectGone(records)
	})
}
