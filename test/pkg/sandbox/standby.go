package sandbox

import (
	"errors"
	"time"
)

// StartStandby runs a second replica, and does not wait for it. After a Kill or Stop it takes the Lease as it would in
// a cluster, and Start waits for that in place of starting a process.
func (c *Controller) StartStandby() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standby != nil || c.stopFollowing != nil {
		return errors.New("starting a standby, which needs a controller that has none and runs outside the cluster")
	}
	c.standby, err = c.spawn(nil)
	return err
}

// HasStandby reports whether a second replica is running.
func (c *Controller) HasStandby() bool { return c.StandbyPID() != 0 }

// StandbyPID is the second replica's process ID, or zero.
func (c *Controller) StandbyPID() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standby == nil || !c.standby.Running() {
		return 0
	}
	return c.standby.PID()
}

// promoteStandby needs the lock.
func (c *Controller) promoteStandby() {
	if c.current != nil || c.standby == nil {
		return
	}
	if c.standby.Running() {
		c.current, c.standby.promoted = c.standby, time.Now()
	}
	c.standby = nil
}

func (c *Controller) killStandby() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.standby != nil {
		c.standby.Kill()
	}
	c.standby = nil
}
