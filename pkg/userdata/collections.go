package userdata

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

func keys(dictionaries ...map[string]any) []string {
	all := []string{}
	for _, dictionary := range dictionaries {
		all = slices.AppendSeq(all, maps.Keys(dictionary))
	}
	slices.Sort(all)
	return all
}

// sortedValues is in the order of the keys.
func sortedValues(dictionary map[string]any) []any {
	return lo.Map(keys(dictionary), func(key string, _ int) any { return dictionary[key] })
}

func toStrings(list any) []string {
	value := reflect.ValueOf(list)
	if value.Kind() != reflect.Slice {
		return lo.Compact([]string{toText(list)})
	}
	return lo.Times(value.Len(), func(i int) string { return toText(value.Index(i).Interface()) })
}

func join(separator string, list any) string {
	return strings.Join(toStrings(list), separator)
}

// clone copies all that a template can change, and gives every map the one type that Sprig's functions take.
func clone(original any) any {
	if list, ok := original.([]any); ok {
		return lo.Map(list, func(element any, _ int) any { return clone(element) })
	}
	value := reflect.ValueOf(original)
	if value.Kind() != reflect.Map {
		return original
	}
	copied := make(map[string]any, value.Len())
	for entry := value.MapRange(); entry.Next(); {
		copied[entry.Key().String()] = clone(entry.Value().Interface())
	}
	return copied
}

func isReadOnlyMap(value any) bool {
	_, changeable := value.(map[string]any)
	return !changeable && reflect.ValueOf(value).Kind() == reflect.Map
}

// dig is Sprig's, for maps of any type.
func dig(args ...any) (any, error) {
	return sprigFunctions["dig"].(func(...any) (any, error))(clone(args).([]any)...)
}

// mergeWith merges from copies. A source that held the destination could otherwise send the merge round a cycle.
func mergeWith(sprigName string) func(map[string]any, ...map[string]any) (any, error) {
	merge := sprigFunctions[sprigName].(func(map[string]any, ...map[string]any) (any, error))
	return func(destination map[string]any, sources ...map[string]any) (any, error) {
		return merge(destination, lo.Map(sources, func(source map[string]any, _ int) map[string]any { return clone(source).(map[string]any) })...)
	}
}

// required takes 0 and false as values, as Helm's does.
func required(message string, value any) (any, error) {
	if v := reflect.ValueOf(value); value == nil || (slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Map}, v.Kind()) && v.Len() == 0) {
		return fail(message)
	}
	return value, nil
}

func fail(message string) (any, error) {
	return nil, &Error{Reason: apis.ReasonUserDataRequirementFailed, Cause: message}
}
