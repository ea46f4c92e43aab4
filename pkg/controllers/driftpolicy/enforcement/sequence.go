package enforcement

import (
	"context"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// advanceSequence works out whose turn it is. Unless every pool was observed, the turn stays as it was and nothing is forced.
func (c *Controller) advanceSequence(ctx context.Context, p *pass, pools []*drift.Pool) error {
	if p.policy.SequenceLabel() == "" {
		if p.object.Spec.Sequence == nil {
			p.object.Status.Sequence = nil
		} else if sequence := p.object.Status.Sequence; sequence != nil {
			sequence.Reason, sequence.Message = v1alpha1.SequenceIdle, "no replacement starts until the policy is corrected"
		}
		return nil
	}
	last := p.lastTurn()
	for _, pool := range pools {
		pool.Sequence = v1alpha1.SequenceStatus{Turn: last, Message: "it is not known whose turn it is; see the policy's Ready condition"}
	}
	if len(pools) < len(p.governed) {
		return nil
	}
	var census drift.Census
	var err error
	if last != nil {
		if census, err = c.state.Census(ctx); err != nil {
			return err
		}
	}
	status, warning := p.policy.Advance(last, pools, census, p.now)
	if status.Turn != nil && status.Turn.EndedAt == nil {
		if census == nil {
			if census, err = c.state.Census(ctx); err != nil {
				return err
			}
		}
		p.policy.NoteWorkloads(status.Turn, pools, census)
	}
	if warning != "" {
		p.warnings = append(p.warnings, timedOutEvent(p.object, warning))
	}
	p.object.Status.Sequence = &status
	p.policy.Deal(status, pools, p.now)
	return nil
}

// lastTurn returns the latest turn that the status or a pool remembers. Any of them may be lost, or come from a backup.
func (p *pass) lastTurn() *v1alpha1.SequenceTurn {
	turns := []*v1alpha1.SequenceTurn{lo.FromPtr(p.stored.Status.Sequence).Turn}
	for _, name := range slices.Sorted(maps.Keys(p.governed)) {
		turns = append(turns, drift.TurnOn(p.governed[name]))
	}
	return lo.MaxBy(lo.Compact(turns), func(a, b *v1alpha1.SequenceTurn) bool { return a.StartedAt.After(b.StartedAt.Time) })
}
