package grouprecord_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/grouprecord"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// stored is a record as it is found in clusters. Later versions must go on reading it.
const stored = `{"spec":"0","driftRequest":{"value":"true","time":"2026-12-04T12:00:00Z"},` +
	`"rejectedAMIs":[{"id":"ami-3","message":"late","time":"2026-12-03T12:00:00Z"}],` +
	`"groups":[{"kind":"AutoScalingGroup","name":"system","currentAMI":"ami-2","lastGoodAMI":"ami-1","launchHook":true,"terminationHook":true,` +
	`"change":{"ami":"ami-2","takenBack":true,"reversions":2},"roll":{"ami":"ami-2","startedAt":"2026-12-04T12:01:00Z","id":"r-1"},` +
	`"failure":{"ami":"ami-2","reason":"RollFailed","message":"no","count":1,"retryAt":"2026-12-04T12:30:00Z"}}]}`

func TestARecordSurvivesTheTripThroughAStatus(t *testing.T) {
	g, binding := NewWithT(t), &v1alpha1.NodeGroupBinding{}
	record, err := grouprecord.Parse(stored)
	g.Expect(err).NotTo(HaveOccurred())
	again := grouprecord.New(binding, record.Status(binding))
	again.Spec = record.Spec
	g.Expect(again.String()).To(MatchJSON(stored))
}

func TestAChangeOfTheBaselineAloneIsNotWritten(t *testing.T) {
	g, first := NewWithT(t), grouprecord.Record{Healthy: "AAAA"}
	g.Expect(first.After(grouprecord.Record{}.String())).To(Equal(first.String()))
	g.Expect(grouprecord.Record{Healthy: "BBBB"}.After(first.String())).To(Equal(first.String()))
	for _, next := range []grouprecord.Record{{}, {Healthy: "BBBB", RetriedAMIs: []string{"ami-1"}}} {
		g.Expect(next.After(first.String())).To(Equal(next.String()))
	}
}

func TestARecordThatNoStatusCouldHoldIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "{", "[]", `{"groups":[{"name":"a"}]}`, `{"driftRequest":{"value":"true"}}`, `{"rejectedAMIs":[{"id":"ami-1"}]}`,
		`{"groups":[{"kind":"AutoScalingGroup","name":"a","roll":{}}]}`, `{"groups":[{"kind":"AutoScalingGroup","name":"a","failure":{}}]}`,
	} {
		NewWithT(t).Expect(grouprecord.Parse(text)).Error().To(HaveOccurred(), text)
	}
}

func TestEveryBindingHasAValidKeyOfItsOwn(t *testing.T) {
	g, annotations := NewWithT(t), map[string]string{}
	long := strings.Repeat("a.", 126)
	for _, name := range []string{"a", strings.Repeat("a", 63), strings.Repeat("a", 64), long + "b", long + "c"} {
		annotations[grouprecord.Key(name)] = ""
	}
	g.Expect(annotations).To(HaveLen(5))
	g.Expect(validation.ValidateAnnotations(annotations, nil)).To(BeEmpty())
}

func TestTwoHundredFailingGroupsFitInHalfOfAnObjectsAnnotations(t *testing.T) {
	const image = "ami-0123456789abcdef0"
	message, now := strings.Repeat("x", 4096), metav1.Unix(1e9, 0)
	var status v1alpha1.NodeGroupBindingStatus
	for range 50 {
		status.RejectedAMIs = append(status.RejectedAMIs, v1alpha1.RejectedAMI{ID: image, Message: message, Time: now})
	}
	for i := range 200 {
		status.Groups = append(status.Groups, v1alpha1.NodeGroupStatus{
			NodeGroupReference: v1alpha1.NodeGroupReference{Kind: v1alpha1.NodeGroupKindAutoScaling, Name: fmt.Sprint("production-system-", i)},
			CurrentAMI:         image, LastGoodAMI: image, TerminationHook: v1alpha1.HookInstalled, Change: &v1alpha1.ImageChange{AMI: image},
			Failure: &v1alpha1.RollFailure{AMI: image, Reason: v1alpha1.NodeGroupRollFailed, Message: message, RetryAt: now},
		})
	}
	size := len(grouprecord.New(&v1alpha1.NodeGroupBinding{}, status).String())
	NewWithT(t).Expect(size).To(BeNumerically("<", validation.TotalAnnotationSizeLimitB/2))
}
