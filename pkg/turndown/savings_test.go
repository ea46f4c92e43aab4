package turndown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

type flatPrices struct{}

func (flatPrices) Hourly(_, _ string, spot bool) float64 { return lo.Ternary(spot, 0.25, 1.0) }

// newPricedWorld has a pool that costs $1.25 an hour, and five group nodes at $1 each.
func newPricedWorld(t *testing.T, mode v1alpha1.TurndownMode) *world {
	w := newWorld(t, mode)
	w.Prices = flatPrices{}
	w.NodeClaims[0].Labels[karpv1.CapacityTypeLabelKey] = karpv1.CapacityTypeSpot
	w.NodeClaims[1].Labels[karpv1.CapacityTypeLabelKey] = karpv1.CapacityTypeReserved
	return w
}

// expectSaved allows for the minutes that going to sleep takes, in which less is saved.
func (w *world) expectSaved(amount *v1alpha1.SavedAmount, nodeHours, dollars float64) {
	about := func(most float64) OmegaMatcher { return And(BeNumerically("<=", most), BeNumerically(">", most-0.3)) }
	w.ExpectWithOffset(1, amount.NodeHours.Float()).To(about(nodeHours))
	w.ExpectWithOffset(1, amount.Dollars.Float()).To(about(dollars))
}

func TestSavingsAreThePriceOfTheNodesThatWent(t *testing.T) {
	w := newPricedWorld(t, keepOne)
	w.run()
	w.Expect(w.Schedule.Status.Savings).To(BeNil())
	w.runAt(evening)
	resting := w.Schedule.Status.DeepCopy()
	w.runAt("2026-03-03T20:50:00Z")
	w.Expect(w.Schedule.Status).To(Equal(*resting), "a status at rest is not rewritten")
	w.runAt("2026-03-03T22:00:00Z")
	w.expectSaved(w.Schedule.Status.Savings.LastNight, 2*6, 2*4.25)
	w.runAt(morning)
	w.expectSaved(w.Schedule.Status.Savings.LastNight, 9*6, 9*4.25)

	w.runAt("2026-03-04T20:00:00Z")
	w.restore(w.Schedule.Status)
	w.runAt("2026-03-04T20:03:00Z")
	w.Expect(w.Schedule.Status.Savings.Total.Dollars.Float()).To(BeNumerically("~", 9*4.25, 0.3), "a backup keeps the total")
}

func TestSavingsAddUpOverNights(t *testing.T) {
	w := newPricedWorld(t, keepOne)
	for _, now := range []string{evening, morning, "2026-03-04T20:00:00Z", "2026-03-05T05:00:00Z"} {
		w.runAt(now)
	}
	// Nothing refills the pool here, so the second night saves only three group nodes.
	w.expectSaved(w.Schedule.Status.Savings.LastNight, 9*3, 9*3)
	w.expectSaved(w.Schedule.Status.Savings.Total, 9*6+9*3, 9*4.25+9*3)
}

func TestSavingsEndWhenAWSWakesTheGroups(t *testing.T) {
	w := newPricedWorld(t, toZero)
	w.runAt(evening)
	w.runAt("2026-03-04T08:00:00Z")
	w.expectSaved(w.Schedule.Status.Savings.Total, 9*8, 9*6.25)
}

func TestNothingIsSavedByNodesThatStay(t *testing.T) {
	w := newPricedWorld(t, keepOne)
	w.group("dns").SuspendedProcesses = []string{"Terminate"}
	w.runAt(evening)
	w.runAt(morning)
	w.Expect(*w.Schedule.Status.Savings.Total).To(Equal(v1alpha1.SavedAmount{NodeHours: "0", Dollars: "0"}))
}

func TestADryRunEstimatesAMonth(t *testing.T) {
	w := newPricedWorld(t, keepOne)
	w.Schedule.Spec.Sleep, w.Schedule.Spec.Wake, w.Schedule.Spec.DryRun = "0 20 * * *", "0 5 * * *", true
	w.Schedule.Spec.Exceptions = []exception{during(asleep, "2026-03-10", "2026-03-10")}
	w.runAt(evening)
	// Thirty nights of 9 hours and one day of 15, for six nodes that cost $4.25.
	w.Expect(*w.Schedule.Status.Savings).To(Equal(v1alpha1.TurndownSavings{MonthlyEstimate: &v1alpha1.SavedAmount{NodeHours: "1710", Dollars: "1211.25"}}))
	w.Schedule.Spec.DryRun = false
	w.pass()
	w.Expect(w.Schedule.Status.Savings.MonthlyEstimate).To(BeNil())
}

func TestADryRunAtNightWouldSleepAtOnce(t *testing.T) {
	w := newWorld(t, keepOne)
	w.Schedule.Spec.DryRun = true
	w.runAt("2026-03-03T22:00:00Z")
	w.Expect(*w.Schedule.Status.NextTransition).To(Equal(v1alpha1.TurndownTransition{State: asleep, Time: metav1.NewTime(at("2026-03-03T22:00:00Z"))}))
	w.Expect(w.condition("Asleep").Message).To(HaveSuffix("it would go to sleep at once, until " + morning))
	w.runAt(morning)
	w.Expect(w.Schedule.Status.NextTransition.Time.Time).To(Equal(at(evening).Add(24 * time.Hour)))
}

func TestADryRunNamesTheBudgetsThatWouldDelaySleep(t *testing.T) {
	budget := func(namespace, name, key, value string, allowed int32) *policyv1.PodDisruptionBudget {
		return &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
		}
	}
	type budgets = []*policyv1.PodDisruptionBudget
	for name, test := range map[string]struct {
		budgets budgets
		named   []string
	}{
		"one that allows fewer than go": {budgets{budget("default", "web", "app", "web", 2)}, []string{"apps default/web"}},
		"one that allows all":           {budgets{budget("default", "web", "app", "web", 3)}, nil},
		"one of another namespace":      {budgets{budget("team", "web", "app", "web", 0)}, nil},
		"two on one pod":                {budgets{budget("default", "b", "app", "web", 3), budget("default", "a", "app", "web", 3)}, []string{"apps default/a", "apps default/b"}},
		"DNS keeps a replica":           {budgets{budget("kube-system", "dns", "k8s-app", "kube-dns", 1)}, nil},
		"DNS may lose none":             {budgets{budget("kube-system", "dns", "k8s-app", "kube-dns", 0)}, []string{"dns kube-system/dns"}},
	} {
		for _, mode := range []v1alpha1.TurndownMode{keepOne, toZero} {
			t.Run(name+" in mode "+string(mode), func(t *testing.T) {
				w := newWorld(t, mode)
				w.Schedule.Spec.DryRun, w.Budgets = true, test.budgets
				w.pass()
				w.expect(awake, turndown.ReasonDryRun)
				var named []string
				for _, target := range w.Schedule.Status.DryRun {
					for _, budget := range target.PodDisruptionBudgets {
						named = append(named, target.Name+" "+budget)
						w.Expect(w.condition("Asleep").Message).To(ContainSubstring(budget))
					}
				}
				w.Expect(named).To(Equal(test.named))
			})
		}
	}
}
