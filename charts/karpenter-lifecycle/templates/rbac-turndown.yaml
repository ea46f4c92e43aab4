{{ include "karpenter-lifecycle.kindRole" (dict "root" $ "resource" "turndownschedules" "finalizers" true) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-turndown-records
  namespace: {{ include "karpenter-lifecycle.controllerNamespace" . }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
rules:
  # The controller creates it with server-side apply, so resourceNames applies to create too.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [karpenter-lifecycle-turndown]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-turndown-records
  namespace: {{ include "karpenter-lifecycle.controllerNamespace" . }}
  labels:
    {{- include "karpenter-lifecycle.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-turndown-records
{{ include "karpenter-lifecycle.subjects" . }}
