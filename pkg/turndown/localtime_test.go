package turndown

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func FuzzLocalTime(f *testing.F) {
	for _, seed := range []string{"2026-10-25", "2026-03-29 2:30", "2027-01-12T20:00+01:00", "9999-12-31", "2026122000"} {
		f.Add(seed)
	}
	zone := lo.Must(time.LoadLocation("Europe/Berlin"))
	f.Fuzz(func(t *testing.T, value string) {
		if start, end, err := readLocalTime(v1alpha1.LocalTime(value), zone); err == nil {
			NewWithT(t).Expect(end.Sub(start)).To(Or(BeZero(), BeNumerically("~", 24*time.Hour, time.Hour)), "a time or a day")
		}
	})
}
