package detection

import "time"

// Result is what has become of a candidate.
type Result string

// A run ends with Undecided if the candidate is still held after six hours.
const (
	Undecided            Result = "held"
	Promoted             Result = "promoted"
	RejectedInFirstStage Result = "rejected in the first stage"
	RejectedLater        Result = "rejected later"
)

// Controller rolls a candidate through a World.
type Controller interface {
	// Reconcile looks at the world and may replace nodes. It returns Undecided until its result is final,
	// which for a rejection means that it will not be lifted.
	Reconcile(*World) Result
}

// Run plays a world until the controller's result is final.
func Run(w *World, controller Controller) Result {
	for end := w.Published.Add(6 * time.Hour); w.Now.Before(end); w.Step() {
		if result := controller.Reconcile(w); result != Undecided {
			return result
		}
	}
	return Undecided
}
