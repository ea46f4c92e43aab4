package bench

import (
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
)

func (c *costCluster) memoryMiB() (private, resident float64) {
	status, err := c.process(c.Controller.PID()).NewStatus()
	c.Expect(err).NotTo(HaveOccurred())
	return float64(status.RssAnon) / (1 << 20), float64(status.VmRSS) / (1 << 20)
}

func (c *costCluster) cpuSeconds(pid int) float64 {
	stat, err := c.process(pid).Stat()
	c.Expect(err).NotTo(HaveOccurred())
	return stat.CPUTime()
}

func (c *costCluster) process(pid int) procfs.Proc {
	process, err := procfs.NewProc(pid)
	c.Expect(err).NotTo(HaveOccurred())
	return process
}
