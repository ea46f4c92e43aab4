package schedule

import "time"

// Zone reads a time zone as ParseCron does.
func Zone(timeZone string) (*time.Location, error) { return loadZone(timeZone) }

// Instant returns when a zone's clocks show the reading that wall has in UTC. Daylight saving is treated as for a Cron.
func Instant(wall time.Time, zone *time.Location) time.Time { return Cron{zone: zone}.instant(wall) }
