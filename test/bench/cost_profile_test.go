package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
)

// profiledWork is about as long as a turn's launches take, or its roll. pprof must be told in advance.
const profiledWork = 30 * time.Second

// profile runs a phase of a turn, and with -profiles saves its CPU profile and the heap after it. A later turn overwrites them.
func (c *costCluster) profile(phase string, length time.Duration, run func()) {
	if *costProfiles == "" {
		run()
		return
	}
	save := func(kind, name string) error {
		profile, err := c.Controller.Profile(c.Context, name)
		if err != nil {
			return err
		}
		file := fmt.Sprintf("%s-%d-%s.%s", filepath.Base(c.Controller.Binary()), *c.standing.Spec.Replicas, phase, kind)
		return os.WriteFile(filepath.Join(*costProfiles, file), profile, 0o600)
	}
	c.Expect(os.MkdirAll(*costProfiles, 0o750)).To(Succeed())
	var cpu errgroup.Group
	cpu.Go(func() error { return save("cpu", fmt.Sprintf("profile?seconds=%.0f", length.Seconds())) })
	run()
	c.Expect(cpu.Wait()).To(Succeed())
	c.Expect(save("heap", "heap?gc=1")).To(Succeed())
}
