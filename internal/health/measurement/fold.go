package measurement

import (
	"fmt"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const notMeasured = "it has not been measured yet"

// Outcome is what the checks mean for a stage. The zero value lets nothing pass.
type Outcome int

// The outcomes.
const (
	Waiting Outcome = iota
	Rejected
	AllPassed
)

// Verdict is the outcome of a set of checks.
type Verdict struct {
	Outcome Outcome
	// Check names the check that decided any outcome but AllPassed, and Message gives its evidence or what it waits for.
	Check, Message string
	// Failing is true if any check has failed since it last passed.
	Failing bool
}

// Fold adds results to the saved statuses. It may be given the same results again, and counts each once.
// A stage passes only while the latest measurement of every check is a recent pass.
func Fold(scope Scope, checks []v1alpha1.HealthCheck, saved []v1alpha1.CheckStatus, results Results, now time.Time) ([]v1alpha1.CheckStatus, Verdict) {
	var statuses []v1alpha1.CheckStatus
	verdict := Verdict{Outcome: AllPassed}
	for _, check := range checks {
		id := scope.ID(check)
		fresh := v1alpha1.CheckStatus{Name: check.Name, ID: id, State: v1alpha1.CheckUnknown, Message: notMeasured}
		status := lo.FindOrElse(saved, fresh, func(s v1alpha1.CheckStatus) bool { return s.ID == id })
		if err := Validate(check); err != nil {
			status.Message = err.Error()
		} else {
			for _, result := range results[id] {
				status = record(check, status, result)
			}
		}
		statuses = append(statuses, status)
		if own := judge(check, status, lo.LastOrEmpty(results[id]), now); own.urgency() > verdict.urgency() {
			verdict = own
		}
	}
	verdict.Failing = lo.SomeBy(statuses, failing)
	return statuses, verdict
}

// record needs to know only which failures it has seen: to repeat the passes and unknowns since the last changes nothing.
func record(check v1alpha1.HealthCheck, status v1alpha1.CheckStatus, result Result) v1alpha1.CheckStatus {
	at, lastFailure := result.Time.Truncate(time.Second), lo.FromPtr(status.LastFailureTime).Time
	if status.Failures >= maxFailures(check) || !at.After(lastFailure) {
		return status
	}
	status.State, status.Message = result.State, result.Message
	switch {
	case result.State == v1alpha1.CheckPassed:
		status.Failures, status.HasPassed = 0, true
	// A controller measures as it starts. One that keeps restarting must not reject sooner than the interval allows.
	case result.State == v1alpha1.CheckFailed && at.Sub(lastFailure) >= Interval(check).Truncate(time.Second):
		status.Failures++
		status.LastFailureTime = new(metav1.NewTime(at))
	}
	return status
}

func judge(check v1alpha1.HealthCheck, status v1alpha1.CheckStatus, latest Result, now time.Time) Verdict {
	verdict := Verdict{Outcome: Waiting, Check: check.Name, Failing: failing(status)}
	switch {
	case status.Failures >= maxFailures(check):
		verdict.Outcome = Rejected
		verdict.Message = fmt.Sprintf("check %s failed %s in a row: %s", check.Name, words.Count(status.Failures, "time"), status.Message)
	case status.State == v1alpha1.CheckFailed:
		verdict.Message = fmt.Sprintf("check %s has %d of the %d failures in a row that reject the revision: %s", check.Name, status.Failures, maxFailures(check), status.Message)
	case status.State != v1alpha1.CheckPassed:
		verdict.Message = fmt.Sprintf("check %s has no result: %s", check.Name, status.Message)
	case latest.State != v1alpha1.CheckPassed || now.Sub(latest.Time) > Interval(check)+2*Timeout:
		verdict.Message = fmt.Sprintf("check %s passed earlier, and is being measured again", check.Name)
	default:
		return Verdict{Outcome: AllPassed}
	}
	return verdict
}

func failing(status v1alpha1.CheckStatus) bool {
	return status.Failures > 0 || status.State == v1alpha1.CheckFailed
}

// urgency decides which check speaks for all.
func (v Verdict) urgency() int {
	switch {
	case v.Outcome == Rejected:
		return 3
	case v.Failing:
		return 2
	case v.Outcome == Waiting:
		return 1
	}
	return 0
}
