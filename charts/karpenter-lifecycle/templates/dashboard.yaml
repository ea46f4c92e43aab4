{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
    {{- include "karpenter-lifecycle.extraLabels" .Values.dashboard.labels | indent 4 }}
data:
  karpenter-lifecycle.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
