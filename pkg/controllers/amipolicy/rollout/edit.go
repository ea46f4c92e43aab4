package rollout

import (
	"cmp"
	"fmt"
	"slices"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

// editOf compares a class with the spec of its stable revision, which is nil if that has been lost.
func editOf(class *awsv1.EC2NodeClass, stable *awsv1.EC2NodeClassSpec) release.Edit {
	edit := release.Edit{StableLost: stable == nil}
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
	// When a lookup fails, Karpenter validates the new spec with what it found for the old one.
	edit.Validated = edit.Invalid != "" || (validation.IsTrue() && validation.ObservedGeneration == class.Generation && classspec.LookedUp(class))
	return edit
}

// checkTemplate finds fault with a new template that fails for some of the pools. Karpenter does only if it fails for all,
// and the edit could otherwise pass its stages in one pool, and then stop another from launching.
func (c *Controller) checkTemplate(edit release.Edit, class *awsv1.EC2NodeClass, pools []staging.NodePool) release.Edit {
	if c.Templates == nil || edit.Invalid != "" || !slices.Contains(edit.Fields, "userData") || !userdata.IsTemplate(lo.FromPtr(class.Spec.UserData)) {
		return edit
	}
	for _, pool := range pools {
		fails, known := c.Templates.FailsFor(class, pool.Name)
		edit.Validated = edit.Validated && known
		if fails {
			edit.Invalid = fmt.Sprintf("%s: its template fails for NodePool %s, whose events say why", apis.ReasonUserDataRenderFailed, pool.Name)
		}
	}
	return edit
}
