{{- /*
Helm never upgrades what is in a chart's crds directory, so ours are templates.
They are kept on uninstall: deleting a CRD deletes its policies, and the sizes that sleeping groups wake to.
*/}}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- $_ := set $crd.metadata "labels" (include "karpenter-lifecycle.labels" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
