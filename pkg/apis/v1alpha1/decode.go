package v1alpha1

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// An earlier CRD admitted numbers that our types cannot hold, and one such object would make a whole list unreadable.
// So every kind decodes what it can, and names the first value that it could not in its spec's Unreadable.

// Unreadable says which value of a stored object could not be decoded. Such an object is invalid, and holds what it may govern.
type Unreadable string

// Err is nil if the whole object was decoded.
func (u Unreadable) Err() error {
	if u == "" {
		return nil
	}
	return fmt.Errorf("%s, which is out of range or of the wrong type; correct it", string(u))
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *AMIPolicy) UnmarshalJSON(data []byte) error {
	type fields AMIPolicy
	return decode(data, (*fields)(p), &p.Spec.Unreadable)
}

// UnmarshalJSON implements json.Unmarshaler.
func (in *DriftPolicy) UnmarshalJSON(data []byte) error {
	type fields DriftPolicy
	return decode(data, (*fields)(in), &in.Spec.Unreadable)
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *NodeGroupBinding) UnmarshalJSON(data []byte) error {
	type fields NodeGroupBinding
	return decode(data, (*fields)(b), &b.Spec.Unreadable)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *TurndownSchedule) UnmarshalJSON(data []byte) error {
	type fields TurndownSchedule
	return decode(data, (*fields)(s), &s.Spec.Unreadable)
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *NodeClassRevision) UnmarshalJSON(data []byte) error {
	type fields NodeClassRevision
	return decode(data, (*fields)(r), &r.Spec.Unreadable)
}

func decode[T any](data []byte, object *T, unreadable *Unreadable) error {
	*unreadable = ""
	err := utiljson.Unmarshal(data, object)
	if err == nil || json.Unmarshal(data, &map[string]json.RawMessage{}) != nil {
		return err
	}
	rest, left := withoutBadValues(data, "", func(value json.RawMessage) bool { return utiljson.Unmarshal(value, new(T)) == nil })
	*object = *new(T)
	err = utiljson.Unmarshal(rest, object)
	*unreadable = left
	return err
}

// withoutBadValues puts null for each value that does not decode at its path, and describes the first.
func withoutBadValues(value json.RawMessage, path string, decodes func(json.RawMessage) bool) (rest json.RawMessage, first Unreadable) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	var left Unreadable
	switch {
	case decodes(value):
		return value, ""
	case json.Unmarshal(value, &fields) == nil && decodes([]byte("{}")):
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			fields[key], left = withoutBadValues(fields[key], path+"."+key, func(field json.RawMessage) bool {
				return decodes(encode(map[string]json.RawMessage{key: field}))
			})
			first = cmp.Or(first, left)
		}
		return encode(fields), first
	case json.Unmarshal(value, &items) == nil && decodes([]byte("[]")):
		for i := range items {
			items[i], left = withoutBadValues(items[i], fmt.Sprintf("%s[%d]", path, i), func(item json.RawMessage) bool {
				return decodes(encode([]json.RawMessage{item}))
			})
			first = cmp.Or(first, left)
		}
		return encode(items), first
	default:
		return []byte("null"), Unreadable(fmt.Sprintf("%.200s is %.64s", strings.TrimPrefix(path, "."), value))
	}
}

func encode[T map[string]json.RawMessage | []json.RawMessage](parts T) json.RawMessage {
	encoded, _ := json.Marshal(parts) // The parts are valid JSON.
	return encoded
}
