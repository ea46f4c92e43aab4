package report

import "time"

// Timer tells a planner the time, and remembers the earliest time that it is still waiting for.
type Timer struct {
	Now time.Time
	// Wake is when the plan may change though nothing else has, or zero.
	Wake time.Time
}

// Reached reports whether a time has come, and if not, asks for another plan when it does.
func (t *Timer) Reached(deadline time.Time) bool {
	if !deadline.After(t.Now) {
		return true
	}
	if t.Wake.IsZero() || deadline.Before(t.Wake) {
		t.Wake = deadline
	}
	return false
}
