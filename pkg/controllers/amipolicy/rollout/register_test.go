package rollout

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestLargerFleetsArePlannedLessOftenUpToALimit(t *testing.T) {
	for fleet, want := range map[int64]time.Duration{0: 500 * time.Millisecond, 250: 500 * time.Millisecond, 500: time.Second, 1000: 2 * time.Second, 50_000: 2 * time.Second} {
		NewWithT(t).Expect(nodeBatch(fleet)).To(Equal(want), "%d nodes", fleet)
	}
}
