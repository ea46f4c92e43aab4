package budgets_test

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/budgets"
)

// now is noon on Friday the 4th.
var now = time.Date(2026, time.December, 4, 12, 0, 0, 0, time.UTC)

func during(nodes, schedule string, hours int, reasons ...karpv1.DisruptionReason) karpv1.Budget {
	return karpv1.Budget{Nodes: nodes, Schedule: &schedule, Duration: &metav1.Duration{Duration: time.Duration(hours) * time.Hour}, Reasons: reasons}
}

func in(hours int) time.Time { return now.Add(time.Duration(hours) * time.Hour) }

func TestLookingAhead(t *testing.T) {
	var never time.Time
	for name, tc := range map[string]struct {
		budgets     []karpv1.Budget
		below, open time.Time
	}{
		"none":                        {nil, never, now},
		"a day or a weekday":          {[]karpv1.Budget{during("0", "0 0 1-7 * MON", 1)}, in(12), now},
		"days that join":              {[]karpv1.Budget{during("0%", "0 0 1-7 * MON", 24)}, now, in(84)},
		"budgets that join":           {[]karpv1.Budget{during("0", "0 14 * * *", 2), during("0", "0 9 * * *", 5)}, now, in(4)},
		"fewer than needed":           {[]karpv1.Budget{during("10%", "0 15 * * *", 1), during("2", "0 13 * * *", 1)}, in(3), now},
		"another reason":              {[]karpv1.Budget{during("0", "@daily", 1, karpv1.DisruptionReasonEmpty)}, never, now},
		"always":                      {[]karpv1.Budget{{Nodes: "0"}}, now, never},
		"without a gap":               {[]karpv1.Budget{during("0", "@daily", 24)}, now, never},
		"a day that never comes":      {[]karpv1.Budget{during("0", "0 0 30 2 *", 1)}, now, never},
		"invalid":                     {[]karpv1.Budget{during("5", "0 0 * * 7", 1)}, now, never},
		"invalid, for another reason": {[]karpv1.Budget{during("5", "0 25 * * *", 1, karpv1.DisruptionReasonEmpty)}, now, never},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(budgets.NextBelow(tc.budgets, 10, 2, now)).To(Equal(tc.below))
			NewWithT(t).Expect(budgets.NextOpen(tc.budgets, 10, now)).To(Equal(tc.open))
		})
	}
}

// This fails if upstream comes to read schedules differently.
func TestUpstreamChangesItsAnswerExactlyWhenPredicted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Seeded, so that a failure repeats.
	schedules := []string{"0 0 1-7 * MON", "0 9 * * mon-fri", "@daily", "@weekly", "0 */6 */2 * SAT", "0 22 ? * 0,3", "0 3/7 * * *"}
	budget := func() karpv1.Budget { return during("0", schedules[random.IntN(len(schedules))], 1+random.IntN(8)) }
	for range 100 {
		pool := &karpv1.NodePool{}
		pool.Spec.Disruption.Budgets = []karpv1.Budget{budget(), budget()}
		open := func(at time.Time) bool {
			return pool.MustGetAllowedDisruptions(clocktesting.NewFakeClock(at), 10, karpv1.DisruptionReasonDrifted) > 0
		}
		from := in(random.IntN(2000))
		changes := from
		for open(changes) == open(from) && changes.Before(from.AddDate(0, 1, 0)) {
			changes = changes.Add(time.Hour)
		}
		predicted := budgets.NextOpen(pool.Spec.Disruption.Budgets, 10, from)
		if open(from) {
			predicted = budgets.NextBelow(pool.Spec.Disruption.Budgets, 10, 1, from)
		}
		if open(changes) == open(from) {
			changes = time.Time{}
		}
		NewWithT(t).Expect(predicted).To(Equal(changes), "%s and %s from %s", *pool.Spec.Disruption.Budgets[0].Schedule, *pool.Spec.Disruption.Budgets[1].Schedule, from)
	}
}
