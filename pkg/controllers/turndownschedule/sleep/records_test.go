package sleep_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/cluster"
)

// records has no resource version if the ConfigMap does not exist.
func (f *fixture) records() *corev1.ConfigMap {
	records := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: turndown.RecordsName}}
	f.Expect(client.IgnoreNotFound(cluster.Refresh(f.ctx, f.kubeClient, records))).To(Succeed())
	return records
}

func TestAScheduleThatSleptWithNoRecordGainsOneAndWakesFromIt(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.reconcile(8)
	f.Expect(f.kubeClient.Delete(f.ctx, f.records())).To(Succeed())
	f.reconcile(1)
	written := f.records().ResourceVersion
	f.reconcile(3)
	f.Expect(f.records().ResourceVersion).To(And(Not(BeEmpty()), Equal(written)), "an idle schedule writes nothing")

	f.Expect(cluster.RestoreWithoutStatus(f.ctx, f.kubeClient, f.schedule())).To(Succeed())
	f.Expect(f.schedule().Status).To(BeZero())
	f.clock.SetTime(morning)
	f.reconcile(2)
	f.Expect(f.desired("tools")).To(Equal(2))
	f.clock.Step(15 * time.Minute)
	f.reconcile(1)
	f.Expect(f.records().ResourceVersion).To(BeEmpty())
}

func TestNothingSleepsUntilItsRecordIsSaved(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeSleep)
	f.recordErr = errors.New("a webhook is down")
	f.reconcile(8)
	f.Expect(f.cloud.Calls().Writes()).To(BeEmpty())
	f.Expect(f.schedule().StatusConditions().Root().Message).To(ContainSubstring("a webhook is down"))
}

func TestWithoutTheRoleAScheduleSleepsAndWarns(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.recordErr = apierrors.NewForbidden(corev1.Resource("configmaps"), turndown.RecordsName, errors.New("no role"))
	f.reconcile(8)
	f.Expect(f.desired("tools")).To(BeZero())
	f.Expect(f.schedule().Status.Warnings).To(ContainElement(ContainSubstring("upgrade the karpenter-lifecycle chart")))

	f.recordErr = nil
	f.reconcile(2)
	f.Expect(f.schedule().Status.Warnings).To(BeEmpty())
	f.Expect(f.records().Data).To(HaveKey("nights"))
}

func TestARecordThatCannotBeReadIsKeptAndDoesNotStopTheMorning(t *testing.T) {
	f := newFixture(t, v1alpha1.TurndownModeKeepOneNode)
	f.reconcile(8)
	records := f.records()
	records.Data["nights"] = "{"
	f.Expect(f.kubeClient.Update(f.ctx, records)).To(Succeed())
	f.clock.SetTime(morning)
	f.reconcile(2)
	f.Expect(f.desired("tools")).To(Equal(2))
	f.Expect(f.schedule().StatusConditions().Root().Message).To(ContainSubstring("key nights of ConfigMap kube-system/karpenter-lifecycle-turndown"))
	f.Expect(f.records().Data).To(HaveKeyWithValue("nights", "{"))
}
