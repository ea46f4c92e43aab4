package grouprecord

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Key is the annotation that holds a binding's record. Each binding has its own, so that no write needs a lock.
func Key(bindingName string) string {
	const maxNameLength = 63
	if len(bindingName) > maxNameLength {
		// No binding has an underscore in its name, so this cannot be another's key.
		suffix := "_" + digest([]byte(bindingName))
		bindingName = bindingName[:maxNameLength-len(suffix)] + suffix
	}
	return apis.NodeGroupRecordAnnotation + bindingName
}

// Keys returns those of all the records on a class, in order.
func Keys(class metav1.Object) []string {
	keys := lo.Filter(lo.Keys(class.GetAnnotations()), func(key string, _ int) bool { return strings.HasPrefix(key, apis.NodeGroupRecordAnnotation) })
	slices.Sort(keys)
	return keys
}

// String is the annotation's value.
func (r Record) String() string {
	text, _ := json.Marshal(r) // No field can fail.
	return string(text)
}

// After is the value to store in place of an earlier one. Every deploy in the cluster changes the baseline, so that
// alone is worth no write: it is brought up to date with the next change of anything else.
func (r Record) After(previous string) string {
	if old, err := Parse(previous); err == nil && old.Healthy != "" && r.Healthy != "" {
		if old.Healthy = r.Healthy; old.String() == r.String() {
			return previous
		}
	}
	return r.String()
}

// Parse reads an annotation's value. It refuses one that would make a status which the API server refuses.
func Parse(text string) (Record, error) {
	var record Record
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return Record{}, err
	}
	for _, g := range record.Groups {
		if g.Kind != v1alpha1.NodeGroupKindAutoScaling && g.Kind != v1alpha1.NodeGroupKindManaged {
			return Record{}, fmt.Errorf("group %q has the unknown kind %q", g.Name, g.Kind)
		}
	}
	if slices.ContainsFunc(record.requiredTimes(), func(t metav1.Time) bool { return t.IsZero() }) {
		return Record{}, errors.New("a time is missing")
	}
	return record, nil
}

func (r Record) requiredTimes() []metav1.Time {
	times := lo.Map(r.RejectedAMIs, func(rejection v1alpha1.RejectedAMI, _ int) metav1.Time { return rejection.Time })
	for _, rejection := range r.RejectedAMIs {
		times = append(times, lo.Map(lo.FromPtr(rejection.Workloads), func(f v1alpha1.WorkloadFailure, _ int) metav1.Time { return f.Since })...)
	}
	if r.DriftRequest != nil {
		times = append(times, r.DriftRequest.Time)
	}
	for _, g := range r.Groups {
		if g.Roll != nil {
			times = append(times, g.Roll.StartedAt)
		}
		if g.Failure != nil {
			times = append(times, g.Failure.RetryAt)
		}
	}
	return times
}
