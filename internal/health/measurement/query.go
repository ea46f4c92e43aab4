package measurement

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/validation"
)

// noNode matches nothing. An empty expression would match every series that lacks the label.
const noNode = "(?:no^node)"

// variable also finds near misses, such as $node, which would otherwise match nothing without a word.
var variable = regexp.MustCompile(`(?i)\$(?:stable_?)?nodes?\b|\$\{(?:stable_?)?nodes?\}`)

// Expand replaces $nodes and $stableNodes in a valid query.
func (n Nodes) Expand(query string) string {
	variables := n.variables()
	return variable.ReplaceAllStringFunc(query, func(match string) string { return anyOf(variables[strings.Trim(match, "${}")]) })
}

func (n Nodes) variables() map[string][]string {
	return map[string][]string{"nodes": n.Candidate, "stableNodes": n.Stable}
}

// anyOf writes no backslash, so it means the same in each of PromQL's three kinds of string. The dot is the only
// character of a node's name that needs escaping.
func anyOf(names []string) string {
	names = lo.Filter(names, func(name string, _ int) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 })
	if len(names) == 0 {
		return noNode
	}
	slices.Sort(names)
	return "(?:" + strings.ReplaceAll(strings.Join(names, "|"), ".", "[.]") + ")"
}

func validateQuery(query string) error {
	if strings.TrimSpace(query) == "" {
		return errors.New("query: it is empty; write a PromQL expression")
	}
	for _, match := range variable.FindAllString(query, -1) {
		if !lo.HasKey(Nodes{}.variables(), strings.Trim(match, "${}")) {
			return fmt.Errorf("query: there is no variable %s; write $nodes or $stableNodes", match)
		}
	}
	return nil
}
