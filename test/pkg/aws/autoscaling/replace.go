package autoscaling

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"
)

const (
	maxBlocked         = time.Hour
	maxRefreshDuration = 14 * 24 * time.Hour
	cancelledReason    = "Cancelled due to user request."
)

func (r *refresh) step() {
	g := r.group
	switch {
	case r.Status == types.InstanceRefreshStatusCancelling:
		if !slices.ContainsFunc(g.members, func(m *member) bool { return m.launching() || m.leaving() }) {
			r.end(types.InstanceRefreshStatusCancelled, cancelledReason)
		}
	case g.now().Sub(*r.StartTime) >= maxRefreshDuration:
		r.end(lo.Ternary(r.RollbackDetails == nil, types.InstanceRefreshStatusFailed, types.InstanceRefreshStatusRollbackFailed), "The instance refresh ran for 14 days.")
	case g.suspended(processInstanceRefresh):
		r.progressed, r.StatusReason = g.now(), new("Paused due to the suspension of the InstanceRefresh process.")
	case g.now().Before(r.resumeAt):
		r.progressed = r.resumeAt
	case r.Status == types.InstanceRefreshStatusBaking:
		r.succeed()
	default:
		r.checkBlocked(r.advance())
	}
}

// advance does the next thing, or says what keeps it from that.
func (r *refresh) advance() (blocked string) {
	if !r.marked {
		return r.mark()
	}
	r.retireBatch()
	if blocked := r.awaitBatch(); blocked != "" {
		return blocked
	}
	r.batch = nil
	left := r.remaining()
	done := r.report(int32(len(left)))
	switch {
	case len(r.checkpoints) > 0 && done >= r.checkpoints[0] && len(left) > 0:
		r.passCheckpoint(done)
	case len(left) > 0:
		return r.nextBatch(left)
	case slices.ContainsFunc(r.group.members, func(m *member) bool { return m.stale && m.leaving() }):
		return "Waiting for terminating instances before continuing."
	default:
		r.finish()
	}
	return ""
}

func (r *refresh) checkBlocked(blocked string) {
	now := r.group.now()
	if blocked == "" || slices.ContainsFunc(r.group.members, r.warming) {
		r.progressed = now
	}
	if blocked == "" {
		return
	}
	r.StatusReason = &blocked
	switch reason := "The instance refresh was blocked for an hour. " + blocked; {
	case now.Sub(r.progressed) < maxBlocked:
	case r.RollbackDetails != nil:
		r.end(types.InstanceRefreshStatusRollbackFailed, reason)
	case *r.Preferences.AutoRollback:
		r.rollBack(reason)
	default:
		r.end(types.InstanceRefreshStatusFailed, reason)
	}
}

// mark decides what to replace. A rollback first lets the launches under way finish, and replaces only what differs.
func (r *refresh) mark() (blocked string) {
	g, rollingBack := r.group, r.RollbackDetails != nil
	if launching := g.where((*member).launching); rollingBack && len(launching) > 0 {
		return "Waiting for pending instances before rolling back. For example: " + launching[0].ID + "."
	}
	offers, _ := g.service.offers(r.target()) // If it cannot be resolved nothing matches, and the launches fail.
	r.batch, r.marked = nil, true
	for _, m := range slices.Concat(g.members, g.warm) {
		skipped := (rollingBack || *r.Preferences.SkipMatching) && slices.ContainsFunc(offers, func(o offer) bool { return o.matches(m) })
		m.stale, m.inBatch = !skipped && !m.terminating(), false
	}
	r.total = int32(len(r.remaining()))
	r.report(r.total)
	r.setStatus(lo.Ternary(rollingBack, types.InstanceRefreshStatusRollbackInProgress, types.InstanceRefreshStatusInProgress), "")
	return ""
}

func (r *refresh) remaining() []*member {
	return r.group.where(func(m *member) bool {
		ignored := (m.Protected && r.Preferences.ScaleInProtectedInstances == types.ScaleInProtectedInstancesIgnore) ||
			(m.State == types.LifecycleStateStandby && r.Preferences.StandbyInstances == types.StandbyInstancesIgnore)
		return m.stale && !m.terminating() && !ignored
	})
}

// report records the progress, and returns it as a percentage.
func (r *refresh) report(left int32) int32 {
	done := int32(100)
	if r.total > 0 {
		done = 100 * max(r.total-left, 0) / r.total
	}
	if r.RollbackDetails != nil {
		r.PercentageComplete = new(lo.FromPtr(r.RollbackDetails.PercentageCompleteOnRollback) * (100 - done) / 100)
	} else {
		r.InstancesToUpdate, r.PercentageComplete = &left, &done
	}
	return done
}

// bounds returns the healthy capacity that has to remain, and how far the group may grow past its desired capacity.
func (r *refresh) bounds() (floor, headroom int32) {
	desired := r.group.desired()
	floor = percentOf(desired, *r.Preferences.MinHealthyPercentage, true)
	headroom = percentOf(desired, lo.FromPtrOr(r.Preferences.MaxHealthyPercentage, 100), r.group.service.assume.RoundSurgeUp) - desired
	switch {
	case desired == 0 || floor < desired || headroom > 0:
		return floor, headroom
	case r.launchesFirst:
		return floor, 1
	}
	return floor - 1, 0
}

// surge returns the capacity beyond the desired one that the refresh wants launched, and that it keeps from scale-in.
func (r *refresh) surge() (wanted, tolerated int32) {
	_, headroom := r.bounds()
	replacing := lo.Filter(r.batch, func(m *member, _ int) bool { return m.Active() })
	if headroom > 0 && len(replacing) > 0 {
		tolerated = min(max(headroom, replacing[0].weight), capacity(replacing))
	}
	if r.Status == types.InstanceRefreshStatusCancelling || !r.marked || r.group.suspended(processInstanceRefresh) {
		return 0, tolerated
	}
	return tolerated, tolerated
}

func (r *refresh) nextBatch(left []*member) (blocked string) {
	replaceable := lo.Reject(left, func(m *member, _ int) bool {
		return (m.Protected && r.Preferences.ScaleInProtectedInstances == types.ScaleInProtectedInstancesWait) ||
			(m.State == types.LifecycleStateStandby && r.Preferences.StandbyInstances == types.StandbyInstancesWait)
	})
	if len(replaceable) == 0 {
		return "Waiting for remaining instances to be available. For example: " + left[0].ID + " is protected or in standby."
	}
	if len(r.checkpoints) > 0 {
		toCheckpoint := percentOf(r.total, r.checkpoints[0], true) - (r.total - int32(len(left)))
		replaceable = lo.Slice(replaceable, 0, int(max(toCheckpoint, 1)))
	}
	floor, headroom := r.bounds()
	for _, m := range replaceable {
		if len(r.batch) > 0 && capacity(r.batch)+m.weight > r.group.desired()-floor+headroom {
			break
		}
		m.inBatch = true
		r.batch = append(r.batch, m)
	}
	r.setStatus(r.Status, "")
	return ""
}

// retireBatch terminates as much of the batch as leaves the minimum healthy.
func (r *refresh) retireBatch() {
	if r.group.suspended(processTerminate) {
		return
	}
	floor, headroom := r.bounds()
	healthy := capacity(r.group.where(r.healthy))
	for _, m := range r.batch {
		if m.terminating() || m.State == types.LifecycleStateTerminated {
			continue
		}
		// Without headroom an instance goes even if its weight takes the group below the minimum.
		left := healthy - lo.Ternary(r.healthy(m), m.weight, 0)
		if left >= floor || (headroom == 0 && healthy >= r.group.desired()) {
			m.terminate("an instance was taken out of service in response to an instance refresh")
			healthy = left
		}
	}
}

func (r *refresh) awaitBatch() (blocked string) {
	g := r.group
	if pending := g.where(func(m *member) bool { return m.launching() || r.warming(m) }); len(pending) > 0 {
		return "Waiting for instances to warm up before continuing. For example: " + pending[0].ID + " is warming up."
	}
	if capacity(g.where(r.healthy)) < g.desired() || slices.ContainsFunc(r.batch, (*member).Active) {
		return "Waiting for replacement instances to be launched and healthy."
	}
	if m, ok := lo.Find(r.batch, (*member).leaving); ok && !g.service.assume.OverlapDrains {
		return "Waiting for terminating instances before continuing. For example: " + m.ID + " is terminating."
	}
	return ""
}

func (r *refresh) warming(m *member) bool {
	return m.State == types.LifecycleStateInService && !m.stale && !m.since.Before(*r.StartTime) &&
		r.group.now().Sub(m.since) < seconds(r.Preferences.InstanceWarmup)
}

func (r *refresh) healthy(m *member) bool {
	return m.State == types.LifecycleStateInService && !m.unhealthy && !r.warming(m)
}

func (m *member) leaving() bool {
	return m.terminating() && m.State != types.LifecycleStateTerminatingRetained
}

// passCheckpoint pauses for a time, and asks nobody. The last checkpoint ends the refresh, however little is done.
func (r *refresh) passCheckpoint(done int32) {
	r.checkpoints = lo.Filter(r.checkpoints, func(percentage int32, _ int) bool { return percentage > done })
	if len(r.checkpoints) == 0 {
		r.finish()
		return
	}
	r.resumeAt = r.group.now().Add(seconds(r.Preferences.CheckpointDelay))
	r.setStatus(r.Status, "Waiting for the checkpoint delay before continuing.")
}

func (r *refresh) finish() {
	for _, m := range lo.Filter(r.group.warm, func(m *member, _ int) bool { return m.stale }) {
		m.remove()
	}
	if r.RollbackDetails != nil {
		r.end(types.InstanceRefreshStatusRollbackSuccessful, "")
		return
	}
	if lo.FromPtr(r.Preferences.BakeTime) == 0 {
		r.succeed()
		return
	}
	r.resumeAt = r.group.now().Add(seconds(r.Preferences.BakeTime))
	r.setStatus(types.InstanceRefreshStatusBaking, "")
}

// succeed is the only way in which a desired configuration reaches the group.
func (r *refresh) succeed() {
	r.group.setSource(r.target())
	r.end(types.InstanceRefreshStatusSuccessful, "")
}

func (r *refresh) rollBack(reason string) {
	r.RollbackDetails = &types.RollbackDetails{
		RollbackReason: &reason, RollbackStartTime: new(r.group.now()),
		InstancesToUpdateOnRollback: r.InstancesToUpdate, PercentageCompleteOnRollback: r.PercentageComplete,
	}
	r.marked, r.checkpoints, r.resumeAt, r.progressed = false, nil, time.Time{}, r.group.now()
	r.setStatus(types.InstanceRefreshStatusRollbackInProgress, "")
}

func (r *refresh) end(status types.InstanceRefreshStatus, reason string) {
	for _, m := range slices.Concat(r.group.members, r.group.warm) {
		m.stale, m.inBatch = false, false
	}
	r.EndTime, r.batch = new(r.group.now()), nil
	r.setStatus(status, reason)
}

func (r *refresh) setStatus(status types.InstanceRefreshStatus, reason string) {
	r.Status, r.StatusReason = status, lo.EmptyableToPtr(reason)
	r.group.service.changes++
}
