package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func fields() (string, error) {
	section := "## Fields\n\nEvery kind is cluster-scoped, in `lifecycle.karpenter.k8s.aws/v1alpha1`. `maintenance` has [a page](maintenance-windows.md) " +
		"of its own, and\n`kubectl explain KIND.status --recursive` describes a status.\n"
	crds, err := definitions()
	for _, crd := range crds {
		rows := fieldRows("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
		section += fmt.Sprintf("\n### %s\n\n%s", crd.Spec.Names.Kind, table([]string{"Field of `spec`", "Default", "Meaning"}, rows))
	}
	return section, err
}

func definitions() ([]apiextensionsv1.CustomResourceDefinition, error) {
	paths := lo.Must(filepath.Glob("charts/karpenter-lifecycle/definitions/*.yaml"))
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(paths))
	for i, path := range paths {
		manifest, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(manifest, &crds[i]); err != nil {
			return nil, fmt.Errorf("reading %s, %w", path, err)
		}
	}
	return crds, nil
}

func fieldRows(prefix string, parent apiextensionsv1.JSONSchemaProps) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field := parent.Properties[name]
		fallback := lo.Ternary(slices.Contains(parent.Required, name), "Required", "")
		if field.Default != nil && field.Type != "object" {
			fallback = code(strings.Trim(string(field.Default.Raw), `"`))
		}
		rows = append(rows, []string{code(prefix + name), fallback, field.Description})
		switch {
		case name == "maintenance" || name == "windows" || strings.HasSuffix(name, "Selector"):
		case field.Items != nil:
			rows = append(rows, fieldRows(prefix+name+"[].", *field.Items.Schema)...)
		default:
			rows = append(rows, fieldRows(prefix+name+".", field)...)
		}
	}
	return rows
}
