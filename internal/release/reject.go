package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const maxRejected = 20

// verdict says why a release may not be used.
type verdict struct {
	reason v1alpha1.RejectionReason
	// why reads well after "because".
	why            string
	failedImageIDs []string
}

func withdrawn(format string, args ...any) *verdict {
	return &verdict{reason: v1alpha1.RejectionWithdrawn, why: fmt.Sprintf(format, args...)}
}

// objection returns any reason not to start launching a release.
func (p *planner) objection(release v1alpha1.Release) *verdict {
	return cmp.Or(p.refusal(release), p.withdrawal(release), deprecation(p.changedImages(release.Images)))
}

// refusal returns the reason why a release must never be launched: it is blocked, or it has an image that failed.
func (p *planner) refusal(release v1alpha1.Release) *verdict {
	for _, pattern := range p.rules.spec.Blocked {
		if ami.AnyMatches([]v1alpha1.ImagePattern{pattern}, release.Images) {
			return &verdict{reason: v1alpha1.RejectionBlocked, why: fmt.Sprintf("spec.blocked lists %q", pattern)}
		}
	}
	for _, rejection := range p.Rejected {
		for _, id := range rejection.FailedImageIDs {
			if ami.Has(release.Images, id) {
				return withdrawn("nodes failed on image %s; add that ID to spec.retry to try it again", id)
			}
		}
	}
	return nil
}

// withdrawal returns the reason why a release is no longer on offer.
func (p *planner) withdrawal(release v1alpha1.Release) *verdict {
	for _, image := range release.Images {
		if p.seen.Facts[image.ID].Gone {
			return withdrawn("image %s is no longer available", image.ID)
		}
	}
	if len(p.newest) > 0 && !release.CarriedOver {
		pointer := p.position(p.newest)
		if ami.Newer(release.Images, p.newest) || (pointer >= 0 && p.position(release.Images) > pointer) {
			return withdrawn("the selector points to the older %s", ami.Name(p.newest))
		}
	}
	return p.failedElsewhere(release)
}

func (p *planner) failedElsewhere(release v1alpha1.Release) *verdict {
	suspects := release.Images
	if release.Proven {
		// One node proves a release, and the image that failed may be a variant that no stage here runs.
		onTrial := p.Candidate != nil && ami.Same(release.Images, p.Candidate.Images)
		suspects = lo.Ternary(onTrial, p.changedImages(release.Images), nil)
	}
	for _, image := range suspects {
		if class, ok := p.seen.FailedElsewhere[image.ID]; ok {
			return withdrawn("nodes of EC2NodeClass %s failed on image %s", class, image.ID)
		}
	}
	return nil
}

func deprecation(images []v1alpha1.Image) *verdict {
	if image, ok := lo.Find(images, func(image v1alpha1.Image) bool { return image.Deprecated }); ok {
		return withdrawn("image %s is deprecated", image.ID)
	}
	return nil
}

// removeUnusable takes out every release that is blocked, rejected or withdrawn.
func (p *planner) removeUnusable() {
	// Positions shift as releases go, so every verdict is reached first.
	recalled := lo.Map(p.Previous, func(release v1alpha1.Release, _ int) bool { return p.withdrawal(release) != nil })
	waiting := lo.Map(p.Waiting, func(release v1alpha1.Release, _ int) *verdict { return p.objection(release) })
	var candidate *verdict
	if p.Candidate != nil {
		candidate = p.objection(p.Candidate.Release)
	}

	// Without a stable release, the first of the previous ones is what nodes still run.
	p.Previous = lo.Reject(p.Previous, func(_ v1alpha1.Release, i int) bool { return recalled[i] && (i > 0 || p.Stable != nil) })
	dropped := p.Waiting
	p.Waiting = lo.Filter(dropped, func(_ v1alpha1.Release, i int) bool { return waiting[i] == nil })
	if candidate != nil {
		p.dropCandidate(*candidate)
	}
	p.replaceUnusableStable()
	for i, v := range waiting {
		if v != nil {
			p.retire(dropped[i], *v)
		}
	}
}

func (p *planner) replaceUnusableStable() {
	// Each round uses up a previous release, or ends the loop.
	for p.Stable != nil {
		stable, fallback := *p.Stable, p.fallback()
		refusal := p.refusal(stable)
		v := cmp.Or(refusal, p.withdrawal(stable))
		// Deprecation is a recall only if it spared an earlier release. Otherwise it is just age.
		if v == nil && fallback >= 0 && deprecation(ami.Without(p.Previous[fallback].Images, stable.Images)) == nil {
			v = deprecation(ami.Without(stable.Images, p.Previous[fallback].Images))
		}
		if v != nil && fallback >= 0 {
			p.rollBack(fallback, *v)
			continue
		}
		if refusal != nil {
			p.Stable, p.Probation, p.Previous = nil, nil, slices.Insert(p.Previous, 0, stable)
		}
		return
	}
	if i := p.fallback(); i >= 0 {
		p.Stable, p.Previous = new(p.Previous[i]), p.Previous[i+1:]
		p.announce("ReleaseRestored", "Release %s is stable again", p.Stable.Name)
	}
}

// fallback returns the index of the previous release that a rollback would return to, or -1.
func (p *planner) fallback() int {
	return slices.IndexFunc(p.Previous, func(release v1alpha1.Release) bool {
		return p.refusal(release) == nil && p.withdrawal(release) == nil
	})
}

func (p *planner) rollBack(fallback int, v verdict) {
	from := staging.RollBack(&p.Rollout, fallback)
	p.retire(from, v)
	p.warn("RolledBack", "Release %s is stable again, in place of %s", p.Stable.Name, from.Name)
}

func (p *planner) dropCandidate(v verdict) {
	release := p.Candidate.Release
	p.Candidate = nil
	p.retire(release, v)
}

// retire records a release that has already been taken out of service.
func (p *planner) retire(release v1alpha1.Release, v verdict) {
	ids := lo.Reject(lo.Uniq(ami.IDs(release.Images)), func(id string, _ int) bool {
		return p.inService(health.Node{ImageID: id}) && !slices.Contains(v.failedImageIDs, id)
	})
	if len(ids) == 0 {
		return
	}
	p.Rejected = append(p.Rejected, v1alpha1.Rejection{
		Name: release.Name, Reason: v.reason, Message: v.why, Time: kube.Stamp(p.Now), FirstSeen: release.FirstSeen,
		ImageIDs: ids, FailedImageIDs: v.failedImageIDs,
	})
	if len(p.Rejected) > maxRejected {
		// The record of a failure is the only kind that bars anything, so it is the last to go.
		oldest := max(slices.IndexFunc(p.Rejected[:maxRejected], func(r v1alpha1.Rejection) bool { return len(r.FailedImageIDs) == 0 }), 0)
		p.Rejected = slices.Delete(p.Rejected, oldest, oldest+1)
	}
	outcome := lo.Ternary(v.reason == v1alpha1.RejectionUnhealthy, "Rejected", string(v.reason))
	p.result.Events = append(p.result.Events, Event{
		Warning: v.reason != v1alpha1.RejectionSuperseded, Reason: "Release" + outcome, Rejection: v.reason,
		Message: fmt.Sprintf("Release %s is %s, because %s", release.Name, strings.ToLower(outcome), v.why),
	})
}

// forgetRejection removes the record of a release that is coming back.
func (p *planner) forgetRejection(release v1alpha1.Release) (v1alpha1.Rejection, bool) {
	changedImages := lo.Uniq(ami.IDs(p.changedImages(release.Images)))
	rejection, i, found := lo.FindIndexOf(p.Rejected, func(r v1alpha1.Rejection) bool {
		// A record of only some of its new images is no reason to cut its wait short.
		return lo.Every(ami.IDs(release.Images), r.ImageIDs) && lo.Every(r.ImageIDs, changedImages)
	})
	if found {
		p.Rejected = slices.Delete(p.Rejected, i, i+1)
	}
	return rejection, found
}

// applyRetries acts on the entries of spec.retry that are new. An ID that is listed once more is new.
func (p *planner) applyRetries() {
	spent := lo.CountValues(p.Retried)
	p.Retried = nil
	for _, id := range p.rules.spec.Retry {
		id = strings.TrimSpace(id)
		p.Retried = append(p.Retried, id)
		if spent[id]--; spent[id] >= 0 {
			continue
		}
		for i, rejection := range p.Rejected {
			if rejection.Reason == v1alpha1.RejectionUnhealthy && slices.Contains(rejection.ImageIDs, id) {
				p.Rejected[i].Reason, p.Rejected[i].FailedImageIDs = v1alpha1.RejectionRetried, nil
				p.announce("RejectionLifted", "Release %s may be tried again", rejection.Name)
			}
		}
	}
}
