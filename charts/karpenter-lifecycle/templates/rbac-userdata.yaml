{{- if .Values.userData.secrets.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-userdata-secrets
  namespace: {{ include "karpenter-lifecycle.controllerNamespace" . }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
rules:
  # The controller lists one name at a time, with a label selector, so resourceNames applies.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
    {{- with .Values.userData.secrets.names }}
    resourceNames: {{ toJson . }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-userdata-secrets
  namespace: {{ include "karpenter-lifecycle.controllerNamespace" . }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-userdata-secrets
{{ include "karpenter-lifecycle.subjects" . }}
{{- end }}
