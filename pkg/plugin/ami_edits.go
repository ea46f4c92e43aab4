package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

func approveRelease(r *amiRequest) (string, error) {
	if r.policy.Spec.Approval != v1alpha1.ApprovalManual {
		return "", fmt.Errorf("AMIPolicy %s needs no approval, as spec.approval is not Manual; to skip its waits, use expedite", r.policy.Name)
	}
	if err := r.choose("is a candidate", func(rollout v1alpha1.Rollout) string { return lo.FromPtr(rollout.Candidate).Name }); err != nil {
		return "", err
	}
	r.warnIfBarred()
	return r.addTo(&r.policy.Spec.Approved, "approved"), nil
}

func expediteRelease(r *amiRequest) (string, error) {
	if err := r.choose("is on its way", func(rollout v1alpha1.Rollout) string {
		return lo.LastOr(rollout.Waiting, lo.FromPtr(rollout.Candidate).Release).Name
	}); err != nil {
		return "", err
	}
	r.warnIfBarred()
	if r.policy.Spec.Paused {
		r.warn("the policy is paused, so nothing advances until you resume it")
	}
	if r.policy.Spec.Approval == v1alpha1.ApprovalManual && !slices.Contains(r.policy.Spec.Approved, r.release) {
		r.warn("expediting does not approve, and this policy's approval is Manual")
	}
	return r.addTo(&r.policy.Spec.Expedited, "expedited"), nil
}

func retryRelease(r *amiRequest) (string, error) {
	failed := func(rollout v1alpha1.Rollout) []v1alpha1.Rejection {
		return lo.Filter(rollout.Rejected, func(rejection v1alpha1.Rejection, _ int) bool { return len(rejection.FailedImageIDs) > 0 })
	}
	if err := r.choose("was rejected for failing nodes", func(rollout v1alpha1.Rollout) string { return lo.LastOrEmpty(failed(rollout)).Name }); err != nil {
		return "", err
	}
	var ids []string
	for _, rollout := range r.policy.Status.NodeClasses {
		for _, rejection := range failed(rollout) {
			if r.names(rejectedImages(rejection)) {
				ids = append(ids, rejection.FailedImageIDs[0])
			}
		}
	}
	if len(ids) == 0 {
		return "", fmt.Errorf("no release that %q names was rejected for failing nodes; give its name or an image ID as kubectl karpenter ami list shows them. To unblock one, remove it from spec.blocked", r.release)
	}
	// An ID that is listed already is listed again: each addition lifts a rejection once.
	r.policy.Spec.Retry = append(r.policy.Spec.Retry, lo.Uniq(ids)...)
	return fmt.Sprintf("will try %s again", r.release), nil
}

func blockRelease(r *amiRequest) (string, error) {
	outcome := r.addTo(&r.policy.Spec.Blocked, "blocked")
	for _, rollout := range r.policy.Status.NodeClasses {
		if rollout.Stable == nil || !r.names(rollout.Stable.Images) {
			continue
		}
		switch fallback := release.Fallback(rollout, r.policy.Spec.Blocked); {
		case fallback != nil:
			outcome += fmt.Sprintf("; EC2NodeClass %s goes back to %s", rollout.Name, fallback.Name)
		case r.force:
			r.warn("EC2NodeClass %s launches nothing until it has another release", rollout.Name)
		default:
			return "", fmt.Errorf("EC2NodeClass %s has no earlier release to go back to, and would launch nothing; pin its amiSelectorTerms to a good release, or pass --force", rollout.Name)
		}
	}
	return outcome, nil
}

func rollBackRelease(r *amiRequest) (string, error) {
	rollouts := r.policy.Status.NodeClasses
	if trying, ok := lo.Find(rollouts, func(rollout v1alpha1.Rollout) bool { return rollout.Candidate != nil }); ok && r.release == "" {
		return "", fmt.Errorf("EC2NodeClass %s runs the candidate %s as well as its stable release; name the one to roll back", trying.Name, trying.Candidate.Name)
	}
	if err := r.choose("is stable", func(rollout v1alpha1.Rollout) string { return lo.FromPtr(rollout.Stable).Name }); err != nil {
		return "", err
	}
	if !slices.ContainsFunc(rollouts, func(rollout v1alpha1.Rollout) bool {
		return r.names(lo.FromPtr(rollout.Stable).Images) || r.names(lo.FromPtr(rollout.Candidate).Images)
	}) {
		return "", fmt.Errorf("%q is neither stable nor a candidate; name the release to leave, not the one to return to", r.release)
	}
	return blockRelease(r)
}

func pauseReleases(paused bool) func(*amiRequest) (string, error) {
	return func(r *amiRequest) (string, error) {
		r.policy.Spec.Paused = paused
		return lo.Ternary(paused, "paused", "resumed"), nil
	}
}

// choose fills in the release that the user left out, if the policy's classes agree on one.
func (r *amiRequest) choose(state string, pick func(v1alpha1.Rollout) string) error {
	if r.release != "" {
		return nil
	}
	picked := lo.Map(r.policy.Status.NodeClasses, func(rollout v1alpha1.Rollout, _ int) string { return pick(rollout) })
	switch names := lo.Uniq(lo.Compact(picked)); len(names) {
	case 0:
		return fmt.Errorf("no release of AMIPolicy %s %s; kubectl karpenter ami list shows where each one is", r.policy.Name, state)
	case 1:
		r.release = v1alpha1.ImagePattern(names[0])
		return nil
	default:
		return errors.New("the policy's classes are on different releases; name one of " + strings.Join(names, ", "))
	}
}

func (r *amiRequest) addTo(list *[]v1alpha1.ImagePattern, done string) string {
	seen := slices.ContainsFunc(r.policy.Status.NodeClasses, func(rollout v1alpha1.Rollout) bool {
		return slices.ContainsFunc(release.Known(&rollout), func(known *v1alpha1.Release) bool { return r.names(known.Images) }) ||
			slices.ContainsFunc(rollout.Rejected, func(rejection v1alpha1.Rejection) bool { return r.names(rejectedImages(rejection)) })
	})
	if !seen {
		r.warn("%q names no release that the policy has seen so far", r.release)
	}
	if slices.Contains(*list, r.release) {
		return fmt.Sprintf("has already %s %s", done, r.release)
	}
	*list = append(*list, r.release)
	return fmt.Sprintf("%s %s", done, r.release)
}

func (r *amiRequest) warnIfBarred() {
	for _, rollout := range r.policy.Status.NodeClasses {
		for _, rejection := range rollout.Rejected {
			if r.names(rejectedImages(rejection)) && (rejection.Reason == v1alpha1.RejectionBlocked || rejection.Reason == v1alpha1.RejectionUnhealthy) {
				r.warn("release %s stays out of service, because %s", rejection.Name, rejection.Message)
				return
			}
		}
	}
}

func (r *amiRequest) names(images []v1alpha1.Image) bool {
	return ami.AnyMatches([]v1alpha1.ImagePattern{r.release}, images)
}

func (r *amiRequest) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// rejectedImages stands the release's name in for those of its images, which a rejection does not keep.
func rejectedImages(rejection v1alpha1.Rejection) []v1alpha1.Image {
	return lo.Map(rejection.ImageIDs, func(id string, _ int) v1alpha1.Image { return v1alpha1.Image{ID: id, Name: rejection.Name} })
}
