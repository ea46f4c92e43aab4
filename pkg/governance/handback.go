package governance

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// HandBackDelay is how long a target stays governed after its policy has gone. A sync tool that replaces a policy
// deletes it first, and a restore may bring the target back before the policy.
const HandBackDelay = 10 * time.Minute

// KeptUntil says whether a target whose policy is gone is still kept from stock behaviour, and when that ends.
// It is true from the moment the policy goes, before MarkMissing has been saved, and never for an unmarked target.
func KeptUntil(target metav1.Object, kind string, now time.Time) (handBackAt time.Time, kept bool) {
	if _, marked := Governor(target, kind); !marked {
		return time.Time{}, false
	}
	handBackAt = missingSince(target, kind, now).Add(HandBackDelay)
	return handBackAt, now.Before(handBackAt)
}

// MarkMissing notes on the target when its policy went, and hands the target back once HandBackDelay has passed.
// Call it again at the time that KeptUntil gives. It reports whether the target changed. SetGovernor undoes it.
func MarkMissing(target metav1.Object, kind string, now time.Time) (changed bool) {
	if _, kept := KeptUntil(target, kind, now); !kept {
		return SetGovernor(target, kind, "")
	}
	return setEntry(target, apis.PolicyMissingSinceAnnotationKey, kind, missingSince(target, kind, now).Format(time.RFC3339))
}

// missingSince is now unless the target has a time that can be true.
func missingSince(target metav1.Object, kind string, now time.Time) time.Time {
	value, _ := entry(target, apis.PolicyMissingSinceAnnotationKey, kind)
	if since, err := time.Parse(time.RFC3339, value); err == nil && !since.After(now) {
		return since.UTC()
	}
	return now.UTC().Truncate(time.Second)
}
