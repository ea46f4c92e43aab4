package ami

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// SelectionOf identifies what a class selects. The order of its terms does not matter.
//
// The digest is saved, and a change in it adopts the newest image at once. So it is made
// from named fields, and must stay the same when upstream adds one.
func SelectionOf(class *awsv1.EC2NodeClass, kubernetesVersion string) v1alpha1.ImageSelection {
	terms := lo.Map(class.Spec.AMISelectorTerms, func(term awsv1.AMISelectorTerm, _ int) string {
		return fmt.Sprintf("%q %q %q %q %q %q", term.Alias, term.ID, term.Name, term.Owner, term.SSMParameter, term.Tags)
	})
	slices.Sort(terms)
	digest := sha256.Sum256([]byte(strings.Join(slices.Compact(terms), "\n")))
	selection := v1alpha1.ImageSelection{Terms: fmt.Sprintf("%x", digest[:8]), Family: class.AMIFamily()}
	if alias := class.Alias(); alias != nil {
		selection.Family, selection.KubernetesVersion = alias.Family, kubernetesVersion
	}
	return selection
}

// Resolved reports whether a class's status.amis answers its present spec.
func Resolved(class *awsv1.EC2NodeClass) bool {
	ready := class.StatusConditions(status.WithObservedOnly()).Get(awsv1.ConditionTypeAMIsReady)
	return len(class.Status.AMIs) > 0 && ready.IsTrue() && ready.ObservedGeneration == class.Generation
}

// FromAMIs converts the entries of a class's status.amis.
func FromAMIs(amis []awsv1.AMI) []v1alpha1.Image {
	return lo.Map(amis, func(ami awsv1.AMI, _ int) v1alpha1.Image {
		selector := &metav1.LabelSelector{}
		for _, r := range ami.Requirements {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values})
		}
		requirements := strings.TrimPrefix(metav1.FormatLabelSelector(selector), "<none>")
		return v1alpha1.Image{ID: ami.ID, Name: ami.Name, Deprecated: ami.Deprecated, Requirements: requirements}
	})
}

// ToAMIs is the inverse of FromAMIs.
func ToAMIs(images []v1alpha1.Image) ([]awsv1.AMI, error) {
	return lo.MapErr(images, func(image v1alpha1.Image, _ int) (awsv1.AMI, error) {
		ami := awsv1.AMI{ID: image.ID, Name: image.Name, Deprecated: image.Deprecated}
		selector, err := metav1.ParseToLabelSelector(image.Requirements)
		if err != nil {
			return ami, fmt.Errorf("reading requirements of image %s, %w", image.ID, err)
		}
		for _, r := range selector.MatchExpressions {
			ami.Requirements = append(ami.Requirements,
				corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOperator(r.Operator), Values: r.Values})
		}
		return ami, nil
	})
}
