package iam

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// operator is a parsed condition operator, such as ForAllValues:StringLikeIfExists.
type operator struct {
	compare                                 func(wanted, actual string) bool
	null, negated, ifExists, forAll, forAny bool
}

func parseOperator(name string) (operator, bool) {
	var op operator
	name, op.forAll = strings.CutPrefix(name, "ForAllValues:")
	name, op.forAny = strings.CutPrefix(name, "ForAnyValue:")
	name, op.ifExists = strings.CutSuffix(name, "IfExists")
	op.negated = strings.Contains(name, "Not")
	switch name {
	case "StringEquals", "StringNotEquals":
		op.compare = func(wanted, actual string) bool { return wanted == actual }
	case "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase", "Bool":
		op.compare = strings.EqualFold
	case "StringLike", "StringNotLike", "ArnLike", "ArnNotLike", "ArnEquals", "ArnNotEquals":
		op.compare = wire.Glob
	case "Null":
		op.null = true
	default:
		return operator{}, false
	}
	return op, true
}

func (op operator) holds(wanted, actual []string) bool {
	matches := func(value string) bool {
		return slices.ContainsFunc(wanted, func(w string) bool { return op.compare(w, value) }) != op.negated
	}
	switch {
	case op.null:
		return slices.Contains(wanted, strconv.FormatBool(len(actual) == 0))
	case len(actual) == 0:
		return op.ifExists || op.forAll || (op.negated && !op.forAny)
	case op.forAll:
		return lo.EveryBy(actual, matches)
	}
	return slices.ContainsFunc(actual, matches)
}

// conditionKeys returns a request's context. The keys are in lower case, as IAM ignores theirs.
func conditionKeys(access wire.Access) map[string][]string {
	keys := map[string][]string{"aws:requestedregion": {wire.Region}, "aws:tagkeys": lo.Keys(access.RequestTags)}
	set := func(prefix string, values map[string]string) {
		for key, value := range values {
			keys[strings.ToLower(prefix+key)] = []string{value}
		}
	}
	service, _, _ := strings.Cut(access.Action, ":")
	set("", access.Context)
	set("aws:RequestTag/", access.RequestTags)
	set("aws:ResourceTag/", access.ResourceTags)
	if service == "ec2" || service == "autoscaling" {
		set(service+":ResourceTag/", access.ResourceTags)
	}
	return keys
}
