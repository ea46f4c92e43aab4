package rollout

import (
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// maxMessageRunes keeps a long answer from AWS within what a condition may hold.
const maxMessageRunes = 2000

// state is what a group is doing or waiting for. A check that returns none lets the next one run.
type state struct {
	reason  v1alpha1.NodeGroupReason
	message string
	until   time.Time
}

func because(reason v1alpha1.NodeGroupReason, format string, args ...any) *state {
	return &state{reason: reason, message: lo.Ellipsis(fmt.Sprintf(format, args...), maxMessageRunes)}
}

func (s *state) endingAt(until time.Time) *state {
	s.until = until
	return s
}

// failed tells a missing permission from an error that may pass.
func failed(err error) *state {
	if err == nil {
		return nil
	}
	return because(lo.Ternary(nodegroup.IsDenied(err), v1alpha1.NodeGroupAccessDenied, v1alpha1.NodeGroupRetrying), "%s", err)
}

// firstOf runs checks until one has something to say.
func firstOf(checks ...func() *state) *state {
	for _, check := range checks {
		if s := check(); s != nil {
			return s
		}
	}
	return nil
}

func (s *state) writeTo(status *v1alpha1.NodeGroupStatus) {
	status.Reason, status.Message, status.Until = s.reason, s.message, nil
	if !s.until.IsZero() {
		status.Until = new(kube.Stamp(s.until))
	}
}
