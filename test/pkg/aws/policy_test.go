package aws_test

import (
	"fmt"
	"strings"
	"testing"

	assdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/autoscaling"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
)

func allow(action, rest string) string {
	return fmt.Sprintf(`{"Statement": {"Effect": "Allow", "Action": %q, %s}}`, action, rest)
}

const anyResource = `"Resource": "*"`

func TestPolicies(t *testing.T) {
	const update = "autoscaling:UpdateAutoScalingGroup"
	condition := func(operator, value string) string {
		return fmt.Sprintf(`%s, "Condition": {%q: {"aws:ResourceTag/team": %q}}`, anyResource, operator, value)
	}
	for name, test := range map[string]struct {
		documents []string
		allowed   bool
	}{
		"none in force":        {nil, true},
		"stock Karpenter's":    {[]string{iam.KarpenterPolicy}, false},
		"a wildcard":           {[]string{allow("autoscaling:Update*", anyResource)}, true},
		"the group by name":    {[]string{allow(update, `"Resource": "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/web"`)}, true},
		"another group":        {[]string{allow(update, `"Resource": "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/db"`)}, false},
		"its tag":              {[]string{allow(update, condition("StringEquals", "a"))}, true},
		"another tag":          {[]string{allow(update, condition("StringEquals", "b"))}, false},
		"the absence of a tag": {[]string{allow(update, condition("Null", "true"))}, false},
		"a denial":             {[]string{allow("*", anyResource), strings.Replace(allow(update, anyResource), "Allow", "Deny", 1)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t)
			a.create(aws.GroupOptions{Tags: map[string]string{"team": "a"}})
			a.Expect(a.IAM.Enforce(test.documents...)).To(Succeed())
			a.Expect(a.update(assdk.UpdateAutoScalingGroupInput{MinSize: n(1)})).To(Equal(lo.Ternary(test.allowed, "", "AccessDenied")))
			a.Expect(a.Calls().Denied()).To(HaveLen(lo.Ternary(test.allowed, 0, 1)))
		})
	}
}

func TestAPolicyThatCannotBeEvaluatedIsRefused(t *testing.T) {
	a := start(t)
	a.Expect(a.IAM.Enforce(allow("*", `"NotResource": "*"`))).To(MatchError(ContainSubstring("NotResource")))
	a.Expect(a.IAM.Enforce(allow("*", anyResource+`, "Condition": {"DateLessThan": {}}`))).To(MatchError(ContainSubstring("DateLessThan")))
}

func TestHandingAGroupATemplateNeedsThePermissionToLaunchIt(t *testing.T) {
	a := start(t)
	desired, _ := a.outdated(aws.GroupOptions{})
	repoint := assdk.UpdateAutoScalingGroupInput{LaunchTemplate: desired.LaunchTemplate}
	resize := assdk.UpdateAutoScalingGroupInput{MinSize: n(0)}
	documents := []string{iam.KarpenterPolicy, allow("autoscaling:*", anyResource)}
	for _, missing := range []string{allow("ec2:RunInstances", anyResource), allow("iam:PassRole", `"Resource": "`+iam.RoleARN(aws.GroupRole)+`"`)} {
		a.Expect(a.IAM.Enforce(documents...)).To(Succeed())
		a.Expect([]string{a.update(repoint), a.refresh(nil, launchFirst())}).To(HaveEach("AccessDenied"))
		a.AutoScaling.Assume(autoscaling.Assumptions{CheckLaunchOnResize: true})
		a.Expect(a.update(resize)).To(Equal("AccessDenied"))
		a.AutoScaling.Assume(autoscaling.Assumptions{})
		a.Expect(a.update(resize)).To(BeEmpty())
		documents = append(documents, missing)
	}
	a.Expect(a.IAM.Enforce(documents...)).To(Succeed())
	a.Expect([]string{a.update(repoint), a.refresh(nil, launchFirst())}).To(HaveEach(BeEmpty()))
}
