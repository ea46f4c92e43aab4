package trial

import (
	"context"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/script"
)

// longestDusk bounds the wait for Asleep, which a fault that is in force can prevent.
const longestDusk = 75 * time.Second

func (t *trial) sleep(ctx context.Context, step script.Step) (wake func() error, err error) {
	sleepFor := func(d time.Duration) error {
		return t.edit(ctx, t.schedule, func() {
			t.schedule.Spec.Override = &v1alpha1.TurndownOverride{State: v1alpha1.TurndownStateAsleep, Until: v1alpha1.Time(format(time.Now().Add(d)))}
		})
	}
	if step.Target == script.Expiry && !t.setup.WholeNight {
		return func() error { return nil }, sleepFor(step.For)
	}
	return func() error {
		if err := t.awaitAsleep(ctx); err != nil {
			return err
		}
		switch step.Target {
		case script.Expiry:
			return sleepFor(2 * time.Second)
		case script.Deletion:
			return t.remove(ctx, t.schedule)
		case script.DryRun:
			return t.edit(ctx, t.schedule, func() { t.schedule.Spec.DryRun = true })
		default:
			return t.edit(ctx, t.schedule, func() { t.schedule.Spec.Override = nil })
		}
	}, sleepFor(time.Hour)
}

// awaitAsleep holds up the script of a whole night, with its faults in force.
func (t *trial) awaitAsleep(ctx context.Context) error {
	for deadline := time.Now().Add(longestDusk); t.setup.WholeNight && !t.keptDown && time.Now().Before(deadline); {
		if err := t.check(); err != nil {
			return err
		}
		if schedule := lo.FirstOrEmpty(t.History.Schedules.Latest()); lo.FromPtr(schedule).Status.State == v1alpha1.TurndownStateAsleep {
			t.note("asleep")
			return nil
		}
		if err := t.pass(ctx, checkInterval); err != nil {
			return err
		}
	}
	return nil
}
