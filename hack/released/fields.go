package released

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// AddKind adds each served version of a kind, and all of its fields.
func (n Names) AddKind(crd apiextensionsv1.CustomResourceDefinition) {
	names := crd.Spec.Names
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		kind, subresources := version.Name+"."+names.Kind, lo.FromPtr(version.Subresources)
		n.Add("kind "+kind, Traits{
			"resource": {crd.Name}, "scope": {string(crd.Spec.Scope)}, "alias": lo.Union(names.ShortNames, names.Categories, []string{names.Singular}),
			"subresource": {nameIf(subresources.Status != nil, "status"), nameIf(subresources.Scale != nil, "scale")},
		})
		n.addField(kind, *version.Schema.OpenAPIV3Schema)
	}
}

func (n Names) addField(path string, field apiextensionsv1.JSONSchemaProps) {
	n.Add("field "+path, Traits{
		"type":     {field.Type, nameIf(field.XIntOrString, "int-or-string")},
		"default":  {encoded(field.Default)},
		"required": field.Required,
		"enum":     encodedEach(field.Enum),
		"pattern":  {field.Pattern},
		"format":   {field.Format},
		"rule":     lo.Map(field.XValidations, func(v apiextensionsv1.ValidationRule, _ int) string { return strings.Join(strings.Fields(v.Rule), " ") }),

		"maximum": {encoded(field.Maximum)}, "maxLength": {encoded(field.MaxLength)}, "maxItems": {encoded(field.MaxItems)}, "maxProperties": {encoded(field.MaxProperties)},
		"minimum": {encoded(field.Minimum)}, "minLength": {encoded(field.MinLength)}, "minItems": {encoded(field.MinItems)}, "minProperties": {encoded(field.MinProperties)},
		"multipleOf": {encoded(field.MultipleOf)},
		"exclusive":  {nameIf(field.ExclusiveMaximum, "maximum"), nameIf(field.ExclusiveMinimum, "minimum")},

		"combination": {combination("allOf", field.AllOf), combination("anyOf", field.AnyOf), combination("oneOf", field.OneOf), encoded(field.Not)},
		"allows":      {nameIf(field.Nullable, "null"), nameIf(lo.FromPtr(field.XPreserveUnknownFields), "unknown fields")},
		"listType":    lo.Without([]string{lo.FromPtr(field.XListType)}, "atomic"), // It is the default.
		"listMapKeys": field.XListMapKeys,
	})
	for name, child := range field.Properties {
		n.addField(path+"."+name, child)
	}
	if items := lo.FromPtr(field.Items).Schema; items != nil {
		n.addField(path+"[]", *items)
	}
	if values := lo.FromPtr(field.AdditionalProperties).Schema; values != nil {
		n.addField(path+".*", *values)
	}
}

func combination(keyword string, schemas []apiextensionsv1.JSONSchemaProps) string {
	return nameIf(len(schemas) > 0, fmt.Sprint(keyword, encodedEach(schemas)))
}

func encoded[T any](value *T) string {
	if value == nil {
		return ""
	}
	return string(lo.Must(json.Marshal(value)))
}

func encodedEach[T any](values []T) []string {
	return lo.Map(values, func(value T, _ int) string { return encoded(&value) })
}

func nameIf(holds bool, name string) string { return lo.Ternary(holds, name, "") }
