package nodegroup

import "time"

// ScheduledAction is a change of size that AWS makes to an Auto Scaling group by itself.
type ScheduledAction struct {
	Name string
	// Start is when it next fires.
	Start time.Time
	// Recurrence is a cron expression in UTC, for the firings after Start.
	Recurrence string
	Size       Size
}
