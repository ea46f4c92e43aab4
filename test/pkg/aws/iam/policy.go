package iam

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// KarpenterPolicy condenses the policy that stock Karpenter is installed with. Like the original, it can launch only
// what is tagged for a NodePool, and pass only Karpenter's node role.
const KarpenterPolicy = `{
  "Version": "2012-10-17",
  "Statement": [
    {"Effect": "Allow", "Resource": "*", "Action": [
      "ec2:DescribeCapacityReservations", "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeInstanceStatus",
      "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes", "ec2:DescribeLaunchTemplates",
      "ec2:DescribePlacementGroups", "ec2:DescribeSecurityGroups", "ec2:DescribeSpotPriceHistory", "ec2:DescribeSubnets",
      "eks:DescribeCluster", "pricing:GetProducts",
      "iam:AddRoleToInstanceProfile", "iam:CreateInstanceProfile", "iam:DeleteInstanceProfile", "iam:GetInstanceProfile",
      "iam:GetRole", "iam:ListInstanceProfiles", "iam:RemoveRoleFromInstanceProfile", "iam:TagInstanceProfile"]},
    {"Effect": "Allow", "Action": "ssm:GetParameter", "Resource": "arn:aws:ssm:*::parameter/aws/service/*"},
    {"Effect": "Allow", "Action": ["ec2:RunInstances", "ec2:CreateFleet"],
      "Resource": ["arn:aws:ec2:*::image/*", "arn:aws:ec2:*::snapshot/*", "arn:aws:ec2:*:*:security-group/*", "arn:aws:ec2:*:*:subnet/*"]},
    {"Effect": "Allow", "Action": ["ec2:RunInstances", "ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:CreateTags"], "Resource": "*",
      "Condition": {"StringLike": {"aws:RequestTag/karpenter.sh/nodepool": "*"}}},
    {"Effect": "Allow", "Resource": "*",
      "Action": ["ec2:RunInstances", "ec2:CreateFleet", "ec2:CreateTags", "ec2:DeleteLaunchTemplate", "ec2:RebootInstances", "ec2:TerminateInstances"],
      "Condition": {"StringLike": {"aws:ResourceTag/karpenter.sh/nodepool": "*"}}},
    {"Effect": "Allow", "Action": "iam:PassRole", "Resource": "arn:aws:iam::*:role/KarpenterNodeRole*",
      "Condition": {"StringEquals": {"iam:PassedToService": "ec2.amazonaws.com"}}}
  ]
}`

type statement struct {
	Sid       string
	Effect    string
	Action    oneOrMany[string]
	Resource  oneOrMany[string]
	Condition map[string]map[string]oneOrMany[string]
}

// oneOrMany is a list that a policy may write as its single element.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	text := string(data)
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	return decodeStrictly(text, (*[]T)(l))
}

func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Enforce limits the controller to what the policy documents allow. Without documents it lifts the limit.
// A document that uses something which is not evaluated here, such as NotAction, is refused.
func (s *Service) Enforce(documents ...string) error {
	var statements []statement
	for i, text := range documents {
		var document struct {
			Version   string
			ID        string
			Statement oneOrMany[statement]
		}
		if err := decodeStrictly(text, &document); err != nil {
			return fmt.Errorf("parsing policy document %d, %w", i+1, err)
		}
		for j, st := range document.Statement {
			if err := st.validate(); err != nil {
				return fmt.Errorf("validating statement %d of policy document %d, %w", j+1, i+1, err)
			}
		}
		statements = append(statements, document.Statement...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enforcing, s.statements = len(documents) > 0, statements
	return nil
}

// Allows reports whether the policies in force allow the controller an access. A denial outweighs any allowance.
func (s *Service) Allows(access wire.Access) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.enforcing {
		return true
	}
	keys := conditionKeys(access)
	matching := lo.Filter(s.statements, func(st statement, _ int) bool { return st.matches(access, keys) })
	return len(matching) > 0 && lo.EveryBy(matching, func(st statement) bool { return st.Effect == "Allow" })
}

func (st statement) validate() error {
	if st.Effect != "Allow" && st.Effect != "Deny" {
		return fmt.Errorf("the Effect is %q, not Allow or Deny", st.Effect)
	}
	if len(st.Action) == 0 || len(st.Resource) == 0 {
		return errors.New("it needs an Action and a Resource")
	}
	for name := range st.Condition {
		if _, ok := parseOperator(name); !ok {
			return fmt.Errorf("the condition operator %s is not simulated", name)
		}
	}
	return nil
}

func (st statement) matches(access wire.Access, keys map[string][]string) bool {
	if !slices.ContainsFunc(st.Action, func(p string) bool { return wire.Glob(strings.ToLower(p), strings.ToLower(access.Action)) }) ||
		!slices.ContainsFunc(st.Resource, func(p string) bool { return wire.Glob(p, access.Resource) }) {
		return false
	}
	for name, conditions := range st.Condition {
		op, _ := parseOperator(name)
		for key, wanted := range conditions {
			if !op.holds(wanted, keys[strings.ToLower(key)]) {
				return false
			}
		}
	}
	return true
}
