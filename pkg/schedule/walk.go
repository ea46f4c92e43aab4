package schedule

import (
	"slices"
	"time"
)

// walk follows windows forward in time. It looks at a closed window again only once that has opened,
// so a rare window costs the same however many steps a frequent one takes.
type walk struct {
	windows []window
	// closedUntil has the next start of each window that was found closed.
	closedUntil []time.Time
	lookups     int
}

func newWalk(windows []window) *walk {
	return &walk{windows: windows, closedUntil: make([]time.Time, len(windows))}
}

// extend returns the end of a window that is open at a time, or that time if none is. Times must not go back.
func (w *walk) extend(at time.Time) time.Time {
	for i, window := range w.windows {
		if w.closedUntil[i].After(at) {
			continue
		}
		w.lookups++
		if end := window.lastEnd(at); end.After(at) {
			return end
		}
		w.closedUntil[i] = window.opens.Next(at)
	}
	return at
}

// nextStart is when the first window opens, after extend has found all of them closed.
func (w *walk) nextStart() time.Time {
	return slices.MinFunc(w.closedUntil, time.Time.Compare)
}
