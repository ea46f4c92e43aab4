package nodegroupbinding_test

import (
	"errors"
	"testing"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/grouprecord"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
)

// rejecting returns a world whose binding has rejected the class's image, after one refresh.
func rejecting(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.bind(quickTimeouts)
	w.release(aws.ReleaseOptions{Broken: true})
	w.awaitRest(name, v1alpha1.NodeGroupImageRejected)
	return w
}

func (w *world) expectStillRejected() {
	w.run(time.Minute)
	w.ExpectWithOffset(1, w.status(name).Reason).To(Equal(v1alpha1.NodeGroupImageRejected))
	w.ExpectWithOffset(1, w.refreshes(name)).To(HaveLen(1))
}

func (w *world) annotateClass(annotations map[string]string) {
	class := w.class()
	class.Annotations = annotations
	w.Expect(w.kube.Update(w.ctx, class)).To(Succeed())
}

func TestABindingWithAStatusAndNoRecordGainsOne(t *testing.T) {
	w := rejecting(t)
	w.annotateClass(nil)
	w.restart()
	w.tick()
	w.bringBack(w.vanish())
	w.expectStillRejected()
}

func TestARunningControllerBridgesTheLossOfBothTheClassAndTheBinding(t *testing.T) {
	w := rejecting(t)
	class := w.class()
	w.Expect(w.kube.Delete(w.ctx, class)).To(Succeed())
	binding := w.remove()
	w.pass(10 * time.Minute)
	class.ObjectMeta = metav1.ObjectMeta{Name: name}
	w.Expect(w.kube.Create(w.ctx, class)).To(Succeed())
	w.createLike(binding)
	w.expectStillRejected()
	w.Expect(grouprecord.Keys(w.class())).To(HaveLen(1))
}

func TestTheRecordFollowsABindingToAnotherClass(t *testing.T) {
	w := rejecting(t)
	other := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: w.class().Spec, Status: w.class().Status}
	w.Expect(w.kube.Create(w.ctx, other)).To(Succeed())
	binding := w.remove()
	binding.Spec.NodeClassRef.Name = other.Name
	w.bringBack(binding)
	w.expectStillRejected()
	w.Expect(w.class().Annotations).To(BeEmpty())
	w.bringBack(w.vanish())
	w.expectStillRejected()
}

func TestARejectionThatWasRemovedStaysRemoved(t *testing.T) {
	w := rejecting(t)
	w.edit(tonight)
	binding := w.binding()
	binding.Status.RejectedAMIs = nil
	w.Expect(w.kube.Status().Update(w.ctx, binding)).To(Succeed())
	w.tick()
	w.bringBack(w.vanish())
	w.await(name, v1alpha1.NodeGroupAwaitingWindow)
	w.Expect(w.binding().Status.RejectedAMIs).To(BeEmpty())
}

func TestNothingStartsThatCannotBeRecorded(t *testing.T) {
	w := newWorld(t)
	w.addGroup(aws.GroupOptions{Name: name})
	w.addManagedGroup(aws.NodeGroupOptions{Name: "managed"})
	w.bind()
	w.await(name, v1alpha1.NodeGroupUpToDate)
	w.classPatchErr = errors.New("a webhook says no")
	w.release(aws.ReleaseOptions{})
	w.run(time.Minute)
	w.expectCondition("Ready", metav1.ConditionFalse, v1alpha1.NodeGroupRetrying)
	w.Expect(w.status(name).Message).To(ContainSubstring("of EC2NodeClass system, a webhook says no"))
	w.Expect(w.writes()).To(BeEmpty())

	w.classPatchErr = nil
	w.await(name, v1alpha1.NodeGroupAwaitingNode)
}

func TestARollThatCannotBeRecordedGoesOnAndItsBindingCanBeDeleted(t *testing.T) {
	w, image := rolling(t)
	w.classPatchErr = errors.New("a webhook says no")
	w.awaitRest(name, v1alpha1.NodeGroupRetrying)
	w.Expect(w.runs(name)).To(HaveEach(image))
	w.remove()
	w.Expect(w.hooks(name)).To(BeEmpty())
}

func TestADamagedRecordIsKeptAndNothingStarts(t *testing.T) {
	w := rejecting(t)
	binding := w.remove()
	damaged := map[string]string{grouprecord.Key(name): "{"}
	w.annotateClass(damaged)
	w.bringBack(binding)
	w.run(time.Minute)
	w.Expect(w.status(name).Message).To(HaveSuffix("kubectl annotate ec2nodeclass system nodegroupbinding.lifecycle.karpenter.k8s.aws/system-"))
	w.Expect(w.class().Annotations).To(Equal(damaged))
	w.Expect(w.refreshes(name)).To(HaveLen(1))

	w.annotateClass(nil)
	w.await(name, v1alpha1.NodeGroupReplacing)
}

func TestTheClassIsWrittenOnlyOnTransitions(t *testing.T) {
	writesInARoll := func(size int32) int {
		w := newWorld(t)
		w.addGroup(aws.GroupOptions{Name: name, Size: size})
		w.bind(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.DryRun = true })
		w.release(aws.ReleaseOptions{})
		w.run(time.Minute)
		w.Expect(w.classPatches).To(BeZero(), "a dry run has nothing to remember")

		w.edit(func(spec *v1alpha1.NodeGroupBindingSpec) { spec.DryRun = false })
		w.awaitRest(name, v1alpha1.NodeGroupUpToDate)
		w.passTrial()
		writes := w.classPatches
		w.run(time.Minute)
		w.restart()
		w.run(time.Minute)
		w.Expect(w.classPatches).To(Equal(writes))
		return writes
	}
	NewWithT(t).Expect(writesInARoll(6)).To(And(Equal(writesInARoll(2)), BeNumerically("<=", 7)))
}

func TestTheRecordOfABindingThatIsLongGoneIsRemoved(t *testing.T) {
	w := rejecting(t)
	w.remove()
	w.bindAs("second", tonight)
	w.tick()
	w.Expect(grouprecord.Keys(w.class())).To(HaveLen(2))

	// The fake API server dates a deletion by the real clock.
	record, err := grouprecord.Parse(w.class().Annotations[grouprecord.Key(name)])
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(record.DeletedAt).NotTo(BeNil())
	record.DeletedAt.Time = w.clock.Now().AddDate(0, 0, -91)
	w.annotateClass(lo.Assign(w.class().Annotations, map[string]string{grouprecord.Key(name): record.String()}))
	w.release(aws.ReleaseOptions{})
	w.tick()
	w.Expect(grouprecord.Keys(w.class())).To(ConsistOf(grouprecord.Key("second")))
}
