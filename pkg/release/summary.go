package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// wait is one thing that a rollout is held by. Its text holds no countdown, so that an idle status is never rewritten.
type wait struct {
	reason v1alpha1.RolloutReason
	text   string
	until  time.Time
}

// Troubled reports whether a reason calls for a person, as opposed to time.
func Troubled(reason v1alpha1.RolloutReason) bool {
	return slices.Contains([]v1alpha1.RolloutReason{
		v1alpha1.RolloutInvalidSpec, v1alpha1.RolloutLookupFailed, v1alpha1.RolloutMissingVariant,
		v1alpha1.RolloutNoUsableRelease, v1alpha1.RolloutStableWithdrawn,
	}, reason)
}

// summarize says what the rollout waits for. The first wait gives the reason, and the message has them all.
func (p *planner) summarize() {
	if p.seen.Lookup == nil && !p.selectionChanged() && p.Reason != "" && len(p.result.Events) == 0 && p.rules.err == nil {
		// The controller has just started, and knows less than the status does.
		return
	}
	waits := lo.Compact([]*wait{p.trouble(), p.lookupWait(), p.progress(), p.replacing(), p.refused()})
	if len(waits) == 0 {
		waits = []*wait{{reason: v1alpha1.RolloutUpToDate, text: "Every node is on release " + p.Stable.Name}}
	}
	first := waits[0]
	if first.reason != p.Reason && (Troubled(first.reason) || first.reason == v1alpha1.RolloutAwaitingApproval) {
		p.result.Events = append(p.result.Events, Event{Warning: Troubled(first.reason), Reason: string(first.reason), Message: first.text})
	}
	p.Reason, p.Until = first.reason, nil
	p.Message = strings.Join(lo.Map(waits, func(w *wait, _ int) string { return w.text }), ". ")
	if !first.until.IsZero() {
		p.Until = new(kube.Stamp(first.until))
	}
}

func (p *planner) trouble() *wait {
	switch {
	case p.Stable == nil && len(p.Previous) > 0:
		v := cmp.Or(p.refusal(p.Previous[0]), p.recall(p.Previous[0]))
		return &wait{reason: v1alpha1.RolloutNoUsableRelease, text: fmt.Sprintf(
			"Nothing launches: release %s is out of service because %s, and there is none to roll back to. Unblock it, expedite another, or pin the class", p.Previous[0].Name, v.why)}
	case p.Stable == nil && !p.selectionChanged():
		return &wait{reason: v1alpha1.RolloutNoUsableRelease, text: "Nothing launches: the class has had no usable release. Pin it to one"}
	case p.rules.err != nil:
		return &wait{reason: v1alpha1.RolloutInvalidSpec, text: "No release advances until the policy is corrected: " + p.rules.err.Error()}
	case p.Stable == nil:
		return nil
	}
	if v := cmp.Or(p.recall(*p.Stable), deprecation(p.Stable.Images)); v != nil {
		return &wait{reason: v1alpha1.RolloutStableWithdrawn, text: fmt.Sprintf(
			"Release %s stays stable although %s, as there is none to roll back to", p.Stable.Name, v.why)}
	}
	return nil
}

func (p *planner) lookupWait() *wait {
	held := "No release advances"
	if p.Selection.Terms != p.seen.Selection.Terms {
		held = "Nothing launches"
	}
	switch lookup := p.seen.Lookup; {
	case lookup == nil:
		return &wait{reason: v1alpha1.RolloutResolving, text: "The class's images have not been looked up yet"}
	case lookup.Err != nil:
		return &wait{reason: v1alpha1.RolloutLookupFailed, text: held + " until a lookup succeeds: " + lookup.Err.Error()}
	case len(lookup.Images) == 0:
		return &wait{reason: v1alpha1.RolloutMissingVariant, text: held + ", because the class's amiSelectorTerms match no image"}
	}
	if lost := p.lostVariants(); len(lost) > 0 {
		return &wait{reason: v1alpha1.RolloutMissingVariant, text: fmt.Sprintf(
			"Release %s is ignored, because it has no image in place of %s. If that variant is gone for good, edit the class's amiSelectorTerms",
			Name(p.seen.Lookup.Images), Describe(lost))}
	}
	return nil
}

// progress describes the release that is furthest along.
func (p *planner) progress() *wait {
	var w *wait
	switch {
	case p.rules.err != nil:
	case p.Candidate != nil:
		if w = p.candidateWait(); w != nil {
			w.text = "Release " + p.Candidate.Name + " " + w.text + p.describeTrial(p.Candidate.Trial)
		}
	case len(p.Waiting) > 0:
		next := p.Waiting[max(p.nominee(), 0)]
		if w = p.hold(); !p.ripe(next) && !p.rules.spec.Paused {
			w = p.ripening(next)
		}
		if w != nil {
			w.text = "Release " + next.Name + " " + w.text
		}
	}
	return w
}

func (p *planner) ripening(release v1alpha1.Release) *wait {
	until := p.ripens(release)
	if late := p.stragglers(release); len(late) > 0 && !p.reached(release.FirstSeen.Add(stragglerWait)) {
		return &wait{reason: v1alpha1.RolloutMissingVariant, until: until, text: fmt.Sprintf(
			"waits until %s for AWS to publish an image in place of %s", words.Time(until), Describe(late))}
	}
	return &wait{reason: v1alpha1.RolloutMinimumAge, until: until, text: "waits out minimumAge until " + words.Time(until)}
}

func (p *planner) candidateWait() *wait {
	c := p.Candidate
	if p.rules.spec.Paused {
		return p.hold()
	}
	if w := p.stageWait(); w != nil {
		return w
	}
	lastStage := lo.EveryBy(p.rules.stages, func(s stage) bool { return slices.Contains(c.Passed, s.name) })
	if lastStage && p.needsApproval(c.Release) {
		return &wait{reason: v1alpha1.RolloutAwaitingApproval, text: "waits to be listed in spec.approved"}
	}
	return p.hold()
}

func (p *planner) describeTrial(trial v1alpha1.Trial) string {
	var text string
	failures := countedFailures(trial)
	if len(failures) > 0 {
		text += fmt.Sprintf("; %s, and %d reject it", describeFailures(failures), p.rules.maxFailedNodes)
	}
	if shared := len(trial.Failures) - len(failures); shared > 0 {
		text += fmt.Sprintf("; %s failed as nodes on older images did, which does not count", words.Count(shared, "node"))
	}
	return text
}

func (p *planner) replacing() *wait {
	behind := lo.CountBy(p.seen.Nodes, func(node Node) bool { return !p.inService(node.ImageID) })
	if behind == 0 || p.Stable == nil {
		return nil
	}
	return &wait{reason: v1alpha1.RolloutReplacingNodes, text: fmt.Sprintf("Release %s is stable, and drift has %s to replace%s",
		p.Stable.Name, words.Count(behind, "node"), p.describeTrial(lo.FromPtr(p.Probation)))}
}

func (p *planner) refused() *wait {
	if len(p.newest) == 0 || p.position(p.newest) >= 0 {
		return nil
	}
	v := p.objection(newRelease(p.newest, p.now))
	if v == nil {
		return nil
	}
	return &wait{reason: v1alpha1.RolloutNewestRefused, text: fmt.Sprintf("The newest release, %s, is not used, because %s", Name(p.newest), v.why)}
}
