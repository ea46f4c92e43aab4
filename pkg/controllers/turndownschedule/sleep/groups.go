package sleep

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

// idleGroups is what the last pass read, if it found nothing to do. Refreshes, actions and hooks cost calls for each
// group, so the next pass reads those of one group, in turn. It may act on none of what it remembers.
type idleGroups struct {
	groups map[v1alpha1.NodeGroupReference]turndown.Group
	turn   int
}

// after returns what the next pass may remember.
func (i *idleGroups) after(o turndown.Observation, plan turndown.Plan) *idleGroups {
	if o.GroupsErr != nil || len(plan.Steps) > 0 || plan.Again || plan.Changing || plan.Held {
		return nil
	}
	return &idleGroups{
		groups: lo.KeyBy(o.Groups, func(g turndown.Group) v1alpha1.NodeGroupReference { return g.NodeGroupReference }),
		turn:   (lo.FromPtr(i).turn + 1) % max(1, len(o.Groups)),
	}
}

// observeGroups returns whatever it could read along with any error, so that one group's trouble does not keep another asleep.
func (c *Controller) observeGroups(ctx context.Context, schedule *v1alpha1.TurndownSchedule, idle *idleGroups) ([]turndown.Group, error) {
	ctx, cancel := context.WithTimeout(ctx, awsTimeout)
	defer cancel()
	found, firstErr := lo.Ternary(idle == nil, c.deps.Groups.Discover, c.deps.Groups.Survey)(ctx, schedule.Spec.NodeGroupSelector)
	for _, ref := range schedule.SleepingGroups() {
		if slices.ContainsFunc(found, func(g nodegroup.Group) bool { return g.NodeGroupReference == ref }) {
			continue
		}
		g, exists, err := c.deps.Groups.Get(ctx, ref)
		if firstErr = cmp.Or(firstErr, err); exists {
			found = append(found, g)
		}
	}
	groups := make([]turndown.Group, len(found))
	for i, g := range found {
		groups[i].Group = g
		if known, remembered := lo.FromPtr(idle).groups[g.NodeGroupReference]; remembered && i != idle.turn {
			groups[i].HeldBy, groups[i].Rolling, groups[i].Waking = known.HeldBy, known.Rolling, known.Waking
			continue
		}
		firstErr = cmp.Or(firstErr, c.observeRoll(ctx, schedule, &groups[i]), c.observeWaking(ctx, schedule, &groups[i]))
	}
	return groups, firstErr
}

func (c *Controller) observeRoll(ctx context.Context, schedule *v1alpha1.TurndownSchedule, g *turndown.Group) (err error) {
	if !slices.Contains(schedule.SleepingGroups(), g.NodeGroupReference) {
		return nil
	}
	bindings, err := c.deps.Bindings.List(ctx)
	if err != nil {
		return err
	}
	if binding, holds := lo.Find(bindings, func(b *v1alpha1.NodeGroupBinding) bool { return b.HoldsSleep(g.NodeGroupReference) }); holds {
		g.HeldBy = binding.Name
	}
	g.Rolling, err = c.deps.Groups.Rolling(ctx, g.Group)
	return err
}

func (c *Controller) observeWaking(ctx context.Context, schedule *v1alpha1.TurndownSchedule, g *turndown.Group) error {
	if g.AutoScalingGroup == "" || !turndown.NeedsWakeAction(schedule, g.NodeGroupReference) {
		return nil
	}
	actions, err := c.deps.Groups.ScheduledActions(ctx, g.Group)
	if err != nil {
		return err
	}
	hooks, err := c.deps.Groups.AbandoningLaunchHooks(ctx, g.Group)
	if err != nil {
		return err
	}
	g.Waking = &turndown.Waking{Actions: actions, AbandoningHooks: hooks}
	return nil
}
