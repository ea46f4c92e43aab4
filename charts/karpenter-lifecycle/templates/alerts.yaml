{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
    {{- include "karpenter-lifecycle.extraLabels" .Values.alerts.labels | indent 4 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml"
    | replace "STALLED_FOR" .Values.alerts.stalledFor
    | replace "STALE_DAYS" (.Values.alerts.staleAMIDays | int | toString)
    | nindent 2 }}
{{- end }}
