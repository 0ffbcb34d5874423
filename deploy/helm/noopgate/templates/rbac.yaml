apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- if include "noopgate.usesKubernetes" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "noopgate.clusterName" . }}
  labels:
    {{- include "noopgate.labels" . | nindent 4 }}
rules:
  {{- if .Values.webhook.enabled }}
  - { apiGroups: [cluster.x-k8s.io], resources: [machinedeployments], verbs: [list] }
  {{- end }}
  {{- if .Values.nodeWatch.enabled }}
  - { apiGroups: [""], resources: [nodes], verbs: [list, watch] }
  {{- end }}
  {{- with .Values.owners.apiGroups }}
  - { apiGroups: {{ toJson . }}, resources: ["*"], verbs: [get, list] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [list, watch] }
  {{- if $.Values.owners.postEvents }}
  - { apiGroups: [""], resources: [events], verbs: [create, patch] }
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "noopgate.clusterName" . }}
  labels:
    {{- include "noopgate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "noopgate.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "noopgate.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
