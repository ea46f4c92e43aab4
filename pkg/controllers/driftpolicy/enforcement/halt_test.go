package enforcement_test

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// halt has an AMIPolicy see signs of failure on a candidate in the pool.
func (s *scene) halt() *v1alpha1.Candidate {
	candidate := &v1alpha1.Candidate{Release: v1alpha1.Release{Name: "v3"}, Trial: v1alpha1.Trial{Halted: true}, NodePools: []string{s.Pool.Name}}
	s.AddAMIPolicy().Status.NodeClasses[0].Candidate = candidate
	return candidate
}

func TestForceMovesNoPodDuringAHaltedTrial(t *testing.T) {
	for cause, halt := range map[string]func(*scene){
		"signs of failure on v3": func(s *scene) { s.halt() },
		"the first pods on v3":   func(s *scene) { s.halt().Trial = v1alpha1.Trial{PodsStarting: true} },
		"signs of failure on v2": func(s *scene) { s.AddAMIPolicy().Status.NodeClasses[0].Probation = &v1alpha1.Trial{Halted: true} },
		"cannot be read":         func(s *scene) { s.AddAMIPolicy(); s.AMIPolicies.Unreadable = errors.New("forbidden") },
	} {
		t.Run(cause, func(t *testing.T) {
			s := newScene(t, interceptor.Funcs{})
			goOn := func() { s.AMIPolicies.Items, s.AMIPolicies.Unreadable = nil, nil }
			halt(s)
			s.Expect(s.after(0)).To(And(HaveField("Reason", v1alpha1.DriftPoolForcePending), HaveField("Message", ContainSubstring(cause))))
			s.Expect(s.deleted()).To(BeEmpty())

			goOn()
			s.after(0)
			s.Expect(s.deleted()).To(ConsistOf("a"))
			s.taint()
			halt(s)
			s.Expect(s.after(time.Hour).Message).To(ContainSubstring(cause))
			s.Expect(s.pods()).To(ConsistOf("web-a", "web-b"))

			goOn()
			s.after(0)
			s.Expect(s.pods()).To(ConsistOf("web-b"))
		})
	}
}

func TestForceGoesOnWhereNoTrialIsHalted(t *testing.T) {
	for name, arrange := range map[string]func(*scene){
		"the trial is in another pool":   func(s *scene) { s.halt().NodePools = []string{"canary"} },
		"no AMIPolicy governs the class": func(s *scene) { s.AMIPolicies.Unreadable = errors.New("forbidden") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, interceptor.Funcs{})
			arrange(s)
			s.after(0)
			s.Expect(s.deleted()).To(ConsistOf("a"))
		})
	}
}

// Its failing pods are what halts the trial, so waiting would never end.
func TestForceFinishesAFailedNodeDuringAHaltedTrial(t *testing.T) {
	s := newScene(t, interceptor.Funcs{})
	s.halt().Failures = []v1alpha1.NodeFailure{{NodeClaim: "a"}}
	s.after(0)
	s.Expect(s.deleted()).To(BeEmpty())

	s.Expect(s.Delete(s.ctx, s.claim)).To(Succeed())
	s.Clock.SetTime(time.Now().AddDate(10, 0, 0)) // The fake client dates a deletion by the real clock.
	s.taint()
	s.after(0)
	s.after(time.Hour)
	s.Expect(s.pods()).To(ConsistOf("web-b"))
}
