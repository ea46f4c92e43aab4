// Package classspec identifies, stores and compares the specs of EC2NodeClasses. It does no I/O.
package classspec

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// Digest identifies a spec apart from its amiSelectorTerms, which count only for the images that they find.
func Digest(spec awsv1.EC2NodeClassSpec) string {
	spec.AMIFamily = new(classOf(spec).AMIFamily())
	spec.AMISelectorTerms = nil
	digest := sha256.Sum256(Encode(spec).Raw)
	return fmt.Sprintf("%x", digest[:6])
}

// EditPending reports whether a class whose edits are staged holds a spec other than its stable revision's.
func EditPending(class *awsv1.EC2NodeClass) bool {
	stable := class.Annotations[apis.SpecDigestAnnotationKey]
	return stable != "" && stable != Digest(class.Spec)
}

// Encode returns a spec as a NodeClassRevision holds it.
func Encode(spec awsv1.EC2NodeClassSpec) *runtime.RawExtension {
	// What came from the API server as JSON can go back.
	return &runtime.RawExtension{Raw: lo.Must(json.Marshal(spec))}
}

// Decode is the inverse of Encode.
func Decode(stored *runtime.RawExtension) (spec awsv1.EC2NodeClassSpec, err error) {
	if err := json.Unmarshal(lo.FromPtr(stored).Raw, &spec); err != nil {
		return spec, fmt.Errorf("reading a stored EC2NodeClass spec, %w", err)
	}
	return spec, nil
}

// Changes names the fields that differ, such as userData and kubelet.maxPods. A list is one field.
func Changes(before, after awsv1.EC2NodeClassSpec) []string {
	return ChangedFields(Encode(before).Raw, Encode(after).Raw)
}

// ChangedFields is Changes for any two JSON objects.
func ChangedFields(before, after json.RawMessage) []string {
	return lo.Map(Differences(before, after), func(d Difference, _ int) string { return d.Path })
}

// Difference is one changed field. A value is nil where the field is absent.
type Difference struct {
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Differences is ChangedFields with the values.
func Differences(before, after json.RawMessage) []Difference {
	changes := changedBelow("", before, after)
	slices.SortFunc(changes, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

func changedBelow(path string, before, after json.RawMessage) (changes []Difference) {
	if bytes.Equal(before, after) {
		return nil
	}
	var was, is map[string]json.RawMessage
	if (before != nil && json.Unmarshal(before, &was) != nil) || (after != nil && json.Unmarshal(after, &is) != nil) {
		return []Difference{{path, before, after}}
	}
	for _, key := range lo.UniqKeys(was, is) {
		changes = append(changes, changedBelow(lo.Ternary(path == "", key, path+"."+key), was[key], is[key])...)
	}
	return changes
}

// MayReplaceNodes reports whether an edit can drift a node whose image stays the same. It goes by upstream's own hash,
// and by the selectors that the hash leaves out. A subnet or a reservation that is only added drifts nothing.
func MayReplaceNodes(before, after awsv1.EC2NodeClassSpec) bool {
	return classOf(before).Hash(nil) != classOf(after).Hash(nil) ||
		!KeepsAll(before.SubnetSelectorTerms, after.SubnetSelectorTerms) ||
		!KeepsAll(before.CapacityReservationSelectorTerms, after.CapacityReservationSelectorTerms) ||
		!KeepsAll(before.SecurityGroupSelectorTerms, after.SecurityGroupSelectorTerms) ||
		!KeepsAll(after.SecurityGroupSelectorTerms, before.SecurityGroupSelectorTerms)
}

// KeepsAll reports whether a selector still has every one of its terms.
func KeepsAll[Term any](before, after []Term) bool {
	return lo.EveryBy(before, func(was Term) bool {
		return slices.ContainsFunc(after, func(is Term) bool { return equality.Semantic.DeepEqual(was, is) })
	})
}

func classOf(spec awsv1.EC2NodeClassSpec) *awsv1.EC2NodeClass {
	return &awsv1.EC2NodeClass{Spec: spec}
}

// LookedUp reports whether a class's subnets, security groups and instance profile are those of its present spec.
// They are not just after an edit, nor while AWS refuses a lookup.
func LookedUp(class *awsv1.EC2NodeClass) bool {
	conditions := class.StatusConditions(status.WithObservedOnly())
	return lo.EveryBy([]string{awsv1.ConditionTypeSubnetsReady, awsv1.ConditionTypeSecurityGroupsReady, awsv1.ConditionTypeInstanceProfileReady}, func(name string) bool {
		return lo.FromPtr(conditions.Get(name)).ObservedGeneration == class.Generation
	})
}
