package drain

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Inspect reports how far a drain that began at since has come. It changes nothing.
func (d *Drainer) Inspect(ctx context.Context, node *corev1.Node, since time.Time) (Progress, error) {
	pods, err := d.podsToMove(ctx, node, since)
	if err != nil {
		return Progress{}, err
	}
	if len(pods) == 0 {
		return d.emptied(ctx, node)
	}
	blockers, err := d.Blockers(ctx, node)
	return Progress{Remaining: len(pods), Blockers: blockers}, err
}
