package schedule

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

var (
	everyMinute = v1alpha1.Window{Schedule: "* * * * *", Duration: "1m"}
	// rare opens once in 28 years.
	rare  = v1alpha1.Window{Schedule: "0 0 * FEB MON#5", Duration: "1h", TimeZone: "Europe/Berlin"}
	today = time.Date(2026, time.December, 12, 0, 0, 0, 0, time.UTC)
)

func fortyNine(window v1alpha1.Window) []v1alpha1.Window {
	return slices.Repeat([]v1alpha1.Window{window}, 49)
}

func TestOtherWindowsDoNotMultiplyTheWork(t *testing.T) {
	for other, once := range map[v1alpha1.Window]int{rare: 49, everyMinute: 0} {
		g := NewWithT(t)
		calendar := lo.Must(NewCalendar(&v1alpha1.Maintenance{Windows: append(fortyNine(other), everyMinute)}))
		at, walk := today, newWalk(calendar.windows)
		for range 100 {
			at = walk.extend(at)
		}
		g.Expect(at).To(Equal(today.Add(100 * time.Minute)))
		g.Expect(walk.lookups).To(Equal(100 + once))
		g.Expect(calendar.At(today)).To(Equal(State{Open: true, Until: today.Add(time.Duration(maxLookups-once) * time.Minute)}))
	}
}

func BenchmarkCalendar(b *testing.B) {
	for name, maintenance := range map[string]*v1alpha1.Maintenance{
		"every minute and 49 rare": {Windows: append(fortyNine(rare), everyMinute)},
		"50 of every minute":       {Windows: append(fortyNine(everyMinute), everyMinute)},
		"50 rare and 100 freezes": {Windows: append(fortyNine(rare), rare), Freezes: lo.Times(100, func(i int) v1alpha1.Freeze {
			start := today.AddDate(70*i, 0, 0)
			return v1alpha1.Freeze{Start: v1alpha1.Time(start.Format(time.RFC3339)), End: v1alpha1.Time(start.AddDate(70, 0, -1).Format(time.RFC3339))}
		})},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				lo.Must(NewCalendar(maintenance)).At(today)
			}
		})
	}
}
