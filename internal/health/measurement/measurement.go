// Package measurement turns the results of health checks into their statuses and a verdict.
package measurement

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Timeout bounds one measurement.
const Timeout = 30 * time.Second

// Result is the outcome of one measurement.
type Result struct {
	State v1alpha1.CheckState
	// Message goes in a status. It holds nothing secret, and for Unknown nothing that varies while the cause stays.
	Message string
	// Time is when the measurement ended.
	Time time.Time
}

// Passed has no message, so that one pass is like the next.
func Passed() Result { return Result{State: v1alpha1.CheckPassed} }

// Failed is evidence against the revision.
func Failed(format string, args ...any) Result {
	return Result{State: v1alpha1.CheckFailed, Message: fmt.Sprintf(format, args...)}
}

// Unknown is evidence of nothing.
func Unknown(format string, args ...any) Result {
	return Result{State: v1alpha1.CheckUnknown, Message: fmt.Sprintf(format, args...)}
}

// Results holds the recent results of each check by its ID, oldest first.
type Results map[string][]Result

// Nodes are the names of the nodes on the candidate revision and on the stable one.
type Nodes struct{ Candidate, Stable []string }

// Scope is what measurements are evidence about.
type Scope struct {
	Class, Revision, Stage string
	// Attempt tells apart two trials of the same stage, for example by when each began.
	Attempt string
}

// ID identifies a check, exactly as it is written, within the scope.
func (s Scope) ID(check v1alpha1.HealthCheck) string {
	encoded, _ := json.Marshal(struct { // Strings and numbers always encode.
		Scope Scope
		Check v1alpha1.HealthCheck
	}{s, check})
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
