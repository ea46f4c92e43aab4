package wire

import (
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
)

var timeType = reflect.TypeFor[time.Time]()

// members yields the fields of an SDK struct that are set and belong on the wire.
func members(v reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() && !yield(field.Name, reflect.Indirect(value)) {
				return
			}
		}
	}
}

// CheckEnums refuses a value that the SDK's model does not list. The SDK itself sends any string.
func CheckEnums(input any) error {
	return checkEnums("", reflect.ValueOf(input).Elem())
}

func checkEnums(name string, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Struct:
		for member, value := range members(v) {
			if err := checkEnums(member, value); err != nil {
				return err
			}
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			if err := checkEnums(name, element); err != nil {
				return err
			}
		}
	case reflect.String:
		if !inEnum(v) {
			return fmt.Errorf("value '%s' at '%s' failed to satisfy constraint: Member must satisfy enum value set", v, lowerFirst(name))
		}
	default:
	}
	return nil
}

func inEnum(v reflect.Value) bool {
	values := v.MethodByName("Values")
	if !values.IsValid() {
		return true
	}
	for _, known := range values.Call(nil)[0].Seq2() {
		if known.String() == v.String() {
			return true
		}
	}
	return false
}

// Overlay returns base with every member that is set in changes replaced.
func Overlay[T any](base, changes T) T {
	target := reflect.ValueOf(&base).Elem()
	for field, value := range reflect.ValueOf(changes).Fields() {
		if field.IsExported() && !value.IsZero() {
			target.FieldByIndex(field.Index).Set(value)
		}
	}
	return base
}

// Convert copies the members that two of the SDK's types have in common.
func Convert[To, From any](from From) To {
	var to To
	lo.Must0(json.Unmarshal(lo.Must(json.Marshal(from)), &to))
	return to
}

// Text returns an input's member of the type *string, or nothing if it has none of that name.
func Text(input any, name string) string {
	if field := reflect.ValueOf(input).Elem().FieldByName(name); field.IsValid() && !field.IsNil() {
		return field.Elem().String()
	}
	return ""
}

// Refuse answers NotSimulated if any of the named members of an input is set.
func Refuse[I any](in *I, names ...string) error {
	for name := range members(reflect.ValueOf(in).Elem()) {
		if slices.Contains(names, name) {
			return NotSimulated(name)
		}
	}
	return nil
}

func lowerFirst(name string) string {
	if name == "" {
		return ""
	}
	return strings.ToLower(name[:1]) + name[1:]
}
