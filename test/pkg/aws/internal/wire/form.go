package wire

import (
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// form is a query's dotted keys, such as Filter.1.Value.2, as a tree.
type form struct {
	path     string
	value    string
	children map[string]*form
}

func newForm(values url.Values) *form {
	root := &form{children: map[string]*form{}}
	for key := range values {
		node := root
		for part := range strings.SplitSeq(key, ".") {
			if node.children[part] == nil {
				node.children[part] = &form{path: strings.TrimPrefix(node.path+"."+part, "."), children: map[string]*form{}}
			}
			node = node.children[part]
		}
		node.value = values.Get(key)
	}
	return root
}

// decode fills v. Aliases map the parameters that are not named after their field.
func (f *form) decode(v reflect.Value, aliases map[string]string) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch {
	case v.Kind() == reflect.Struct && v.Type() != timeType:
		return f.decodeStruct(v, aliases)
	case v.Kind() == reflect.Slice:
		return f.decodeList(v, aliases)
	}
	if err := setScalar(v, f.value); err != nil {
		return fmt.Errorf("invalid value '%s' for %s, %w", f.value, f.path, err)
	}
	return nil
}

func (f *form) decodeStruct(v reflect.Value, aliases map[string]string) error {
	for key, child := range f.children {
		field := findField(v, key, key+"s", key+"es", aliases[key])
		if !field.IsValid() {
			return fmt.Errorf("the parameter %s is not recognized", child.path)
		}
		if err := child.decode(field, aliases); err != nil {
			return err
		}
	}
	return nil
}

func findField(v reflect.Value, candidates ...string) reflect.Value {
	for _, candidate := range candidates {
		if field := v.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, candidate) }); field.CanSet() {
			return field
		}
	}
	return reflect.Value{}
}

func (f *form) decodeList(v reflect.Value, aliases map[string]string) error {
	if wrapped, ok := f.children["member"]; ok {
		f = wrapped
	}
	v.Set(reflect.MakeSlice(v.Type(), len(f.children), len(f.children)))
	for i := range len(f.children) {
		child, ok := f.children[strconv.Itoa(i+1)]
		if !ok {
			return fmt.Errorf("the list %s has no element %d", f.path, i+1)
		}
		if err := child.decode(v.Index(i), aliases); err != nil {
			return err
		}
	}
	return nil
}

func setScalar(v reflect.Value, text string) error {
	switch {
	case v.Type() == timeType:
		parsed, err := time.Parse(time.RFC3339, text)
		v.Set(reflect.ValueOf(parsed))
		return err
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		parsed, err := strconv.ParseBool(text)
		v.SetBool(parsed)
		return err
	case v.CanInt():
		parsed, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(parsed)
		return err
	case v.CanFloat():
		parsed, err := strconv.ParseFloat(text, 64)
		v.SetFloat(parsed)
		return err
	}
	return fmt.Errorf("a %s cannot be decoded", v.Type())
}
