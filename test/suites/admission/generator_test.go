package admission_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

var (
	numbers = []int64{math.MinInt64, -1, 0, 1, 2, math.MaxInt32, math.MaxInt32 + 1, math.MaxInt64}
	texts   = []string{
		"", " ", "a", "default", "*", "\x00\x1b[2J\n", "名前", "-1", "1e999", "NaN",
		"0", "1ns", "1s", "1m", "25h", "1d12h", "106751d", "106752d", "99999999999999999999999999999d", "0.0000000001ns",
		"1%", "100%", "999%", "999999999",
		"0000-01-01T00:00:00Z", "0001-01-01T00:00:00+23:59", "2026-02-30T00:00:00Z", "2026-12-24T00:00:00Z", "9999-12-31T23:59:59Z",
		"9999-12-31T23:59:59-23:59", "2026122000", "9999999999", "0000-01-01", "2026-03-29T02:30", "9999-12-31",
		"ami-0123456789abcdef0", "us-west-2",
	}
	schedules = []string{"* * * * *", "0 0 29 FEB *", "0 0 * FEB MON#5", "0 0 31 FEB *", "0 20 * * MON-FRI", "@yearly", "0 0 1-7 * MON", "*/0 * * * *"}
	// meaningful are for the fields whose schema admits any text, of which little would get past the controller's parsers.
	meaningful = map[string][]string{
		"schedule": schedules, "sleep": schedules, "wake": schedules,
		"timeZone": {"Pacific/Kiritimati", "Australia/Lord_Howe", "Pacific/Apia", "Etc/GMT+12"},
		"operator": {"In", "NotIn", "Exists", "DoesNotExist"},
		"label":    {"topology.kubernetes.io/zone"},
		"name":     {"default"},
	}
	matchRule = regexp.MustCompile(`^self\.matches\('([^']*)'\)$`)
)

// generator makes JSON from a schema. Most of what it makes is admitted, and it leans to the extremes.
type generator struct {
	*rand.Rand
	// url is the only one that a check may be given.
	url string
	// used has the paths of the plain values in the latest result.
	used []string
}

func (g *generator) value(path string, s schema) json.RawMessage {
	switch {
	case s.Items != nil:
		most := lo.FromPtrOr(s.MaxItems, 100)
		count := lo.Clamp(pick(g, []int64{0, 1, 1, 1, 2, 2, most}), lo.FromPtr(s.MinItems), most)
		return encode(lo.Times(int(count), func(int) json.RawMessage { return g.value(path+"[]", *s.Items.Schema) }))
	case s.AdditionalProperties != nil:
		return encode(map[string]json.RawMessage{pick(g, texts): g.value(path+".*", *s.AdditionalProperties.Schema)})
	case s.Type == "object":
		fields := map[string]json.RawMessage{}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if slices.Contains(s.Required, name) || g.IntN(2) == 0 {
				fields[name] = g.value(path+"."+name, s.Properties[name])
			}
		}
		return encode(fields)
	}
	g.used = append(g.used, path)
	return g.plain(path[strings.LastIndex(path, ".")+1:], s)
}

func (g *generator) plain(name string, s schema) json.RawMessage {
	switch {
	case len(s.Enum) > 0:
		return pick(g, s.Enum).Raw
	case s.Type == "boolean":
		return encode(g.IntN(2) == 0)
	case s.Type == "integer" || (s.Type == "" && g.IntN(2) == 0):
		return encode(lo.Clamp(pick(g, numbers), bound(s.Minimum, math.MinInt64), bound(s.Maximum, math.MaxInt64)))
	case name == "url":
		return encode(g.url)
	case meaningful[name] != nil && g.IntN(8) > 0:
		return encode(pick(g, meaningful[name]))
	}
	longest := int(lo.FromPtrOr(s.MaxLength, 5000))
	return encode(pick(g, lo.Filter(append([]string{strings.Repeat("x", longest)}, texts...), func(text string, _ int) bool {
		return len(text) >= int(lo.FromPtr(s.MinLength)) && len(text) <= longest && matches(s, text)
	})))
}

func bound(limit *float64, otherwise int64) int64 {
	if limit == nil {
		return otherwise
	}
	return int64(*limit)
}

// matches leaves the rules that are more than a pattern to the API server.
func matches(s schema, text string) bool {
	patterns := []string{s.Pattern}
	for _, rule := range append(lo.FlatMap(s.AllOf, func(part schema, _ int) []apiextensionsv1.ValidationRule { return part.XValidations }), s.XValidations...) {
		patterns = append(patterns, lo.NthOrEmpty(matchRule.FindStringSubmatch(rule.Rule), 1))
	}
	return lo.EveryBy(patterns, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) })
}

// plainValues returns the schema of each value that has no parts, by path.
func plainValues(path string, s schema) map[string]schema {
	switch {
	case s.Items != nil:
		return plainValues(path+"[]", *s.Items.Schema)
	case s.AdditionalProperties != nil:
		return plainValues(path+".*", *s.AdditionalProperties.Schema)
	case s.Type == "object":
		return lo.Assign(lo.MapToSlice(s.Properties, func(name string, field schema) map[string]schema {
			return plainValues(fmt.Sprintf("%s.%s", path, name), field)
		})...)
	}
	return map[string]schema{path: s}
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func encode[T any](value T) json.RawMessage { return lo.Must(json.Marshal(value)) }
