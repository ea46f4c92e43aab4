package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// Names are the fields, flags, keys, verbs and metrics that users write, such as "flag --ami-watch-interval".
type Names map[string]Traits

// Traits are what users rely on about one name, such as its type and default.
type Traits map[string][]string

// Add leaves out traits that have no value.
func (n Names) Add(name string, traits Traits) {
	n[name] = Traits{}
	for trait, values := range traits {
		if values = lo.Compact(values); len(values) > 0 {
			n[name][trait] = slices.Sorted(slices.Values(values))
		}
	}
}

// Text has a line for each name.
func (n Names) Text() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, name := range slices.Sorted(maps.Keys(n)) {
		text.WriteString(name + "\t")
		lo.Must0(encoder.Encode(n[name]))
	}
	return text.Bytes()
}

// ParseNames undoes Text.
func ParseNames(text []byte) (Names, error) {
	names := Names{}
	for line := range strings.Lines(string(text)) {
		name, encoded, _ := strings.Cut(line, "\t")
		var traits Traits
		if err := json.Unmarshal([]byte(encoded), &traits); err != nil {
			return nil, fmt.Errorf("decoding the line of %q, %w", name, err)
		}
		names[name] = traits
	}
	return names, nil
}

// Breaks describes each way in which these names fall short of the recorded ones.
func (n Names) Breaks(recorded Names) []string {
	var breaks []string
	for name, before := range recorded {
		after, kept := n[name]
		if !kept {
			breaks = append(breaks, name+": removed")
			continue
		}
		for trait := range lo.Assign(before, after) {
			for _, change := range breakingChanges(trait, before[trait], after[trait]) {
				breaks = append(breaks, fmt.Sprintf("%s: %s %s", name, trait, change))
			}
		}
	}
	slices.Sort(breaks)
	return breaks
}

// breakingChanges knows which way each trait may move. Any other trait must stay as it is.
func breakingChanges(trait string, before, after []string) []string {
	lost, gained := lo.Difference(before, after)
	switch trait {
	case "required", "rule", "pattern", "format", "exclusive", "combination":
		return prefixed("gained ", gained)
	case "alias", "shorthand", "subresource", "allows":
		return prefixed("lost ", lost)
	case "enum":
		if len(before) > 0 {
			return lo.Ternary(len(after) == 0, nil, prefixed("lost ", lost))
		}
	case "maximum", "maxLength", "maxItems", "maxProperties":
		if len(after) == 0 || atLeast(after, before) {
			return nil
		}
	case "minimum", "minLength", "minItems", "minProperties":
		if len(after) == 0 || atLeast(before, after) {
			return nil
		}
	}
	return lo.Ternary(slices.Equal(before, after), nil, []string{fmt.Sprintf("changed from %s to %s", listed(before), listed(after))})
}

// atLeast is false unless both are numbers.
func atLeast(a, b []string) bool {
	x, errA := strconv.ParseFloat(lo.FirstOrEmpty(a), 64)
	y, errB := strconv.ParseFloat(lo.FirstOrEmpty(b), 64)
	return errA == nil && errB == nil && x >= y
}

func prefixed(prefix string, values []string) []string {
	return lo.Map(values, func(value string, _ int) string { return prefix + value })
}

func listed(values []string) string {
	return lo.CoalesceOrEmpty(strings.Join(values, ","), "none")
}
