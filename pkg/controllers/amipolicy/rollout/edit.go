package rollout

import (
	"cmp"
	"fmt"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
)

// editOf compares a class with the spec of its stable revision, which is nil if that has been lost.
func editOf(class *awsv1.EC2NodeClass, stable *awsv1.EC2NodeClassSpec) release.Edit {
	var edit release.Edit
	if stable != nil {
		edit.Fields, edit.Harmless = classspec.Changes(*stable, class.Spec), !classspec.MayReplaceNodes(*stable, class.Spec)
	}
	// Ready is false as soon as one of these is, and may be so for a part that has yet to be looked at again.
	for _, condition := range class.Status.Conditions {
		if condition.IsFalse() && condition.ObservedGeneration == class.Generation && condition.Type != status.ConditionReady && condition.Reason != "DependenciesNotReady" {
			edit.Invalid = cmp.Or(edit.Invalid, fmt.Sprintf("%s: %s", condition.Reason, condition.Message))
		}
	}
	validation := class.StatusConditions(status.WithObservedOnly()).Get(awsv1.ConditionTypeValidationSucceeded)
	edit.Validated = edit.Invalid != "" || (validation.IsTrue() && validation.ObservedGeneration == class.Generation)
	return edit
}
