package release

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// advance moves releases on as far as they may go now.
func (p *planner) advance() {
	if p.rules.err != nil {
		// Without sound stages, nothing says that enough nodes stay healthy.
		p.stopSoak()
		return
	}
	p.soak()
	// Without a whole lookup, a release could have been recalled without our knowing.
	if (p.Candidate == nil && len(p.Waiting) == 0) || p.hold() != nil || len(p.newest) == 0 {
		return
	}
	for p.nominate() || p.step() {
		p.soak()
	}
}

// hold returns the pause or closed window that stops every release.
func (p *planner) hold() *wait {
	if p.rules.spec.Paused {
		return &wait{reason: v1alpha1.RolloutPaused, text: "waits, because spec.paused is set"}
	}
	if state := p.rules.calendar.At(p.now); !state.Open {
		p.reached(state.Until)
		return &wait{reason: v1alpha1.RolloutAwaitingWindow, text: "waits, because maintenance is " + state.String(), until: state.Until}
	}
	return nil
}

// Only the images that a release changes can name it, or approving one release would approve the next that shares a variant.
func (p *planner) approved(release v1alpha1.Release) bool {
	return p.rules.spec.Approval == v1alpha1.ApprovalManual && AnyMatches(p.rules.spec.Approved, p.novel(release.Images))
}

func (p *planner) expedited(release v1alpha1.Release) bool {
	return AnyMatches(p.rules.spec.Expedited, p.novel(release.Images))
}

func (p *planner) needsApproval(release v1alpha1.Release) bool {
	return p.rules.spec.Approval == v1alpha1.ApprovalManual && !p.approved(release)
}

// ripe reports whether a release is old enough. Age is no reason to stay on a stable release that has been recalled.
func (p *planner) ripe(release v1alpha1.Release) bool {
	return p.expedited(release) || (p.Stable != nil && p.recall(*p.Stable) != nil) || p.reached(p.ripens(release))
}

func (p *planner) ripens(release v1alpha1.Release) time.Time {
	if len(p.stragglers(release)) > 0 {
		return release.FirstSeen.Add(max(p.rules.minimumAge, stragglerWait))
	}
	return release.FirstSeen.Add(p.rules.minimumAge)
}

// nominate makes a waiting release the candidate, and drops the older ones.
func (p *planner) nominate() bool {
	i := p.nominee()
	if i < 0 {
		return false
	}
	displaced := p.Candidate
	p.Candidate, p.Waiting = &v1alpha1.Candidate{Release: p.Waiting[i]}, p.Waiting[i+1:]
	if displaced != nil {
		p.retire(displaced.Release, verdict{reason: v1alpha1.RejectionSuperseded, why: p.Candidate.Name + " took its place"})
	}
	return true
}

// nominee returns the index of the waiting release that goes next, or -1.
// Being newer is not enough to displace a candidate, or frequent releases would never let one finish.
func (p *planner) nominee() int {
	c := p.Candidate
	for _, qualifies := range []func(v1alpha1.Release) bool{
		p.expedited,
		func(r v1alpha1.Release) bool { return p.approved(r) && (c == nil || p.needsApproval(c.Release)) },
		// Variants are published one by one, so a candidate can be the first half of a later release.
		func(r v1alpha1.Release) bool { return c == nil || len(without(p.novel(c.Images), r.Images)) == 0 },
	} {
		if _, i, ok := lo.FindLastIndexOf(p.Waiting, func(r v1alpha1.Release) bool { return qualifies(r) && p.ripe(r) }); ok {
			return i
		}
	}
	return -1
}

// step takes the candidate to its next stage, or makes it stable.
func (p *planner) step() bool {
	c := p.Candidate
	if c == nil {
		return false
	}
	next, remains := lo.Find(p.rules.stages, func(s stage) bool { return !slices.Contains(c.Passed, s.name) })
	switch {
	case p.expedited(c.Release) && remains:
		c.Passed = lo.Map(p.rules.stages, func(s stage, _ int) string { return s.name })
		c.Stage = c.Passed[len(c.Passed)-1]
		p.announce("ReleaseExpedited", "Release %s skips its soaks", c.Name)
	case p.stageWait() != nil:
		return false
	case remains:
		c.Stage, c.SoakingSince, c.SoakedSeconds = next.name, nil, 0
		p.announce("StageEntered", "Release %s entered stage %s", c.Name, next.name)
	case p.needsApproval(c.Release):
		return false
	default:
		p.promote()
	}
	return true
}

func (p *planner) promote() {
	outgoing := p.Stable
	var recall *verdict
	if outgoing != nil {
		recall = p.recall(*outgoing)
	}
	p.Stable, p.Candidate, p.Probation = new(p.Candidate.Release), nil, &v1alpha1.Trial{}
	p.announce("ReleasePromoted", "Release %s is stable", p.Stable.Name)
	switch {
	case recall != nil:
		p.retire(*outgoing, *recall)
	case outgoing != nil:
		p.Previous = slices.Insert(p.Previous, 0, *outgoing)
	}
	p.Previous = lo.Filter(p.Previous, func(release v1alpha1.Release, _ int) bool { return p.recall(release) == nil })
	for len(p.Previous) > maxPrevious {
		// A run of releases that never proved themselves must not push out the last one that did.
		drop := len(p.Previous) - 1
		if !slices.ContainsFunc(p.Previous[:drop], func(release v1alpha1.Release) bool { return release.Proven }) {
			drop--
		}
		p.Previous = slices.Delete(p.Previous, drop, drop+1)
	}
}
