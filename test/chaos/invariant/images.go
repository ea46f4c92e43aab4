package invariant

import (
	"fmt"
	"slices"
	"strings"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/history"
)

// checkRejections judges a pool by its launches. AWS launches for a group unasked, so a group is judged by being given the image.
func checkRejections(h *history.History, f *findings) {
	for _, instance := range h.Instances {
		if instance.Pool == "" || instance.Pool == history.Bystander {
			continue
		}
		if why := barred(h, instance.Image, instance.Launched); why != "" {
			f.addAt(instance.Launched, "pool %s launched %s from %s, which %s", instance.Pool, instance.ID, instance.Image, why)
		}
	}
	for _, group := range imageChanges(h) {
		if why := lo.CoalesceOrEmpty(barred(h, group.Image, group.At), barredByBinding(h, group)); why != "" {
			f.addAt(group.At, "group %s was given %s, which %s", group.Name, group.Image, why)
		}
	}
}

// barred outlasts a status that forgets a rejection: only spec.retry lifts one.
func barred(h *history.History, image string, at time.Time) string {
	// While there is no policy, it has no spec that could permit or block anything.
	governed := amiPolicyPermits(h, at, func(*v1alpha1.AMIPolicy, time.Time) bool { return true })
	if governed && !amiPolicyPermits(h, at, func(policy *v1alpha1.AMIPolicy, _ time.Time) bool {
		return !slices.Contains(policy.Spec.Blocked, v1alpha1.ImagePattern(image))
	}) {
		return "is blocked"
	}
	for rejection := range h.AMIPolicies.Onsets(func(policy *v1alpha1.AMIPolicy) bool { return unhealthy(policy, image) }) {
		retried := slices.ContainsFunc(h.AMIPolicies, func(later history.Change[*v1alpha1.AMIPolicy]) bool {
			return later.At.Before(at) && lo.Count(later.Object.Spec.Retry, image) > lo.Count(rejection.Object.Spec.Retry, image)
		})
		if rejection.At.Before(decisionInAWS(h, at).From) && !retried {
			return "the AMIPolicy had rejected"
		}
	}
	return ""
}

func barredByBinding(h *history.History, group history.Group) string {
	for rejection := range h.Bindings.Onsets(func(binding *v1alpha1.NodeGroupBinding) bool { return rejectedBy(binding, group.Image) }) {
		if rejection.At.Before(decisionInAWS(h, group.At).From) {
			return "the binding had rejected"
		}
	}
	return ""
}

func unhealthy(policy *v1alpha1.AMIPolicy, image string) bool {
	return slices.ContainsFunc(lo.FirstOrEmpty(policy.Status.NodeClasses).Rejected, func(rejection v1alpha1.Rejection) bool {
		return rejection.Reason == v1alpha1.RejectionUnhealthy && slices.Contains(rejection.ImageIDs, image)
	})
}

func rejectedBy(binding *v1alpha1.NodeGroupBinding, image string) bool {
	return slices.ContainsFunc(binding.Status.RejectedAMIs, func(rejected v1alpha1.RejectedAMI) bool { return rejected.ID == image })
}

// imageChanges returns each state in which a group launches another image than it did before.
func imageChanges(h *history.History) []history.Group {
	images := map[string]string{}
	return lo.Filter(h.Groups, func(group history.Group, _ int) bool {
		before, known := images[group.Name]
		images[group.Name] = group.Image
		return known && before != group.Image
	})
}

// checkCanary knows which releases are bad from having published them, not from the controller's verdict.
func checkCanary(h *history.History, f *findings) {
	for _, release := range lo.Filter(h.Releases, func(release history.Release, _ int) bool { return release.Bad }) {
		for _, instance := range h.Instances {
			if instance.Image == release.Image && instance.Pool != history.CanaryPool {
				f.addAt(instance.Launched, "%s launched %s from the bad release %s", instance.Pool+instance.Group, instance.ID, release.Name)
			}
		}
		for _, group := range imageChanges(h) {
			if group.Image == release.Image {
				f.addAt(group.At, "group %s was given the bad release %s", group.Name, release.Name)
			}
		}
		for change := range h.NodeClasses.Onsets(func(class *awsv1.EC2NodeClass) bool { return offers(class, release.Image) }) {
			f.addAt(change.At, "EC2NodeClass %s had the bad release %s in status.amis", change.Object.Name, release.Name)
		}
	}
}

func offers(class *awsv1.EC2NodeClass, image string) bool {
	return slices.ContainsFunc(class.Status.AMIs, func(ami awsv1.AMI) bool { return ami.ID == image })
}

// Signature is the line that a run's template must render to.
func Signature(pool, image string) string {
	return fmt.Sprintf("# for pool %s on image %s\n", pool, image)
}

func checkUserData(h *history.History, f *findings) {
	for _, instance := range h.Instances {
		if instance.Pool != "" && instance.Pool != history.Bystander && !strings.Contains(instance.UserData, Signature(instance.Pool, instance.Image)) {
			f.addAt(instance.Launched, "instance %s has user data that was not rendered for pool %s and image %s", instance.ID, instance.Pool, instance.Image)
		}
	}
}
