package bench

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

// An idlePair is the CPU seconds that each controller took per minute, over the same time.
type idlePair struct{ stock, ours float64 }

// idleTogether runs both controllers at once, which is safe while neither has anything to do. The same work costs a
// shared machine more CPU in one minute than in another, and here that falls on both alike.
func (c *costCluster) idleTogether(stockFirst bool) idlePair {
	c.swapTo(lo.Ternary(stockFirst, c.stock, c.ours))
	c.configure(lo.Ternary(stockFirst, c.ours, c.stock))
	// With no leader election, the second is as active as the first.
	c.Expect(c.Controller.StartStandby()).To(Succeed())
	stock, ours := c.Controller.PID(), c.Controller.StandbyPID()
	if !stockFirst {
		stock, ours = ours, stock
	}
	c.settle()

	before := idlePair{stock: c.cpuSeconds(stock), ours: c.cpuSeconds(ours)}
	time.Sleep(*costIdle)
	pair := idlePair{stock: (c.cpuSeconds(stock) - before.stock) / costIdle.Minutes(), ours: (c.cpuSeconds(ours) - before.ours) / costIdle.Minutes()}

	// This leaves the second as the only one.
	c.StopController()
	c.StartController()
	fmt.Printf("Both at %d nodes: idle-cpu %.2f for stock and %.2f for ours\n", *c.standing.Spec.Replicas, pair.stock, pair.ours)
	return pair
}
