package aws

import (
	"time"
)

const (
	tick = 50 * time.Millisecond
	// maxSlices bounds the work of one Advance. A day passes in slices of under three minutes.
	maxSlices = 500
	// maxTransitions stops Settle where AWS would never come to rest.
	maxTransitions = 10000
)

// Now returns the time in AWS.
func (c *Cloud) Now() time.Time {
	return c.options.Clock.Now().Add(time.Duration(c.offset.Load()))
}

// Advance moves the time in AWS ahead of its clock, and plays the interval through: timeouts pass and scheduled actions
// fire, in order. Nothing outside AWS gets the time to react, be it a controller's heartbeat or a booting Node.
func (c *Cloud) Advance(d time.Duration) {
	c.Settle()
	for slice := max(d/maxSlices, time.Second); d > 0; d -= slice {
		c.offset.Add(int64(min(slice, d)))
		c.Settle()
	}
}

// Settle does everything that groups can do without more time passing.
func (c *Cloud) Settle() {
	for range maxTransitions {
		if !c.Step() {
			return
		}
	}
}

// Step moves every group one transition on, and reports whether any moved.
func (c *Cloud) Step() bool {
	c.stepping.Lock()
	defer c.stepping.Unlock()
	scaled := c.AutoScaling.Step()
	return c.EKS.Step(c.ctx) || scaled
}

func (c *Cloud) run() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(tick):
			c.Step()
		}
	}
}
