package rollout

import (
	"testing"

	"github.com/awslabs/operatorpkg/status"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
)

func TestNodeStates(t *testing.T) {
	const registered, initialized, rebooting = karpv1.ConditionTypeRegistered, karpv1.ConditionTypeInitialized, karpv1.ConditionTypeRebooting
	node := func(ready corev1.ConditionStatus) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}}}
	}
	ready := node(corev1.ConditionTrue)
	for title, c := range map[string]struct {
		conditions map[string]bool
		node       *corev1.Node
		deleting   bool
		want       health.NodeState
	}{
		"booting":               {nil, nil, false, health.NodeUnregistered},
		"not yet registered":    {nil, ready, false, health.NodeUninitialized},
		"a startup taint stays": {map[string]bool{registered: true}, ready, false, health.NodeUninitialized},
		"in service":            {map[string]bool{initialized: true}, ready, false, health.NodeReady},
		"silent":                {map[string]bool{initialized: true}, node(corev1.ConditionUnknown), false, health.NodeNotReady},
		"being deleted":         {map[string]bool{initialized: true}, node(corev1.ConditionFalse), true, health.NodeDisrupted},
		"its Node is gone":      {map[string]bool{registered: true}, nil, false, health.NodeDisrupted},
		"rebooting":             {map[string]bool{initialized: true, rebooting: true}, ready, false, health.NodeDisrupted},
		"just rebooted":         {map[string]bool{rebooting: false}, ready, false, health.NodeDisrupted},
		"back from a reboot":    {map[string]bool{initialized: true, rebooting: false}, ready, false, health.NodeReady},
	} {
		claim := &karpv1.NodeClaim{}
		claim.DeletionTimestamp = lo.Ternary(c.deleting, new(metav1.Now()), nil)
		for conditionType, isTrue := range c.conditions {
			claim.Status.Conditions = append(claim.Status.Conditions, status.Condition{Type: conditionType, Status: lo.Ternary(isTrue, metav1.ConditionTrue, metav1.ConditionFalse)})
		}
		cached := claim.DeepCopy()
		NewWithT(t).Expect(describe(claim, c.node).State).To(Equal(c.want), title)
		NewWithT(t).Expect(claim).To(Equal(cached), "the claim is the cache's own")
	}
}

func TestWhatIsKnownOfANodeThatIsLeaving(t *testing.T) {
	const initialized, drifted = karpv1.ConditionTypeInitialized, karpv1.ConditionTypeDrifted
	ready := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	for title, c := range map[string]struct {
		conditions        []string
		node              *corev1.Node
		unmarked, healthy bool
	}{
		"healthy":         {[]string{initialized}, ready, true, true},
		"uninitialized":   {nil, ready, true, false},
		"not Ready":       {[]string{initialized}, &corev1.Node{}, true, false},
		"with no Node":    {nil, nil, false, false},
		"already Drifted": {[]string{initialized, drifted}, ready, false, false},
	} {
		claim := &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}
		for _, conditionType := range c.conditions {
			claim.StatusConditions().SetTrue(conditionType)
		}
		NewWithT(t).Expect(describe(claim, c.node)).To(And(HaveField("LeavingUnmarked", c.unmarked), HaveField("LeavingHealthy", c.healthy)), title)
	}
}
