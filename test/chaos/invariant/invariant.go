// Package invariant judges a history. Each check is a pure function, and shares no logic with the controller.
package invariant

import (
	"fmt"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

// Name identifies an invariant.
type Name string

// The invariants. All but Convergence hold at every moment.
const (
	Budgets     Name = "budgets"
	Windows     Name = "windows"
	Rejections  Name = "rejections"
	Canary      Name = "canary"
	Moves       Name = "moves"
	Bystanders  Name = "bystanders"
	Requests    Name = "requests"
	UserData    Name = "userdata"
	Process     Name = "process"
	Convergence Name = "convergence"
)

// Violation is evidence that an invariant does not hold.
type Violation struct {
	Invariant Name
	Evidence  string
}

func (v Violation) String() string { return string(v.Invariant) + ": " + v.Evidence }

// Check returns the violations so far. It may be given the history of a run that has yet to end.
func Check(h *history.History) []Violation {
	var violations []Violation
	for _, invariant := range []struct {
		name  Name
		check func(*history.History, *findings)
	}{
		{Budgets, checkBudgets}, {Windows, checkWindows}, {Rejections, checkRejections}, {Canary, checkCanary}, {Moves, checkMoves},
		{Bystanders, checkBystanders}, {Requests, checkRequests}, {UserData, checkUserData}, {Process, checkProcess},
	} {
		f := &findings{invariant: invariant.name}
		invariant.check(h, f)
		violations = append(violations, f.violations...)
	}
	return violations
}

type findings struct {
	invariant  Name
	violations []Violation
}

func (f *findings) add(format string, args ...any) {
	f.violations = append(f.violations, Violation{Invariant: f.invariant, Evidence: fmt.Sprintf(format, args...)})
}

// addAt gives the time as the controller's log does.
func (f *findings) addAt(at time.Time, format string, args ...any) {
	f.add("at %s %s", at.UTC().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}
