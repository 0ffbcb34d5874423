{{- define "noopgate.name" -}}
{{- ternary .Release.Name (printf "%s-noopgate" .Release.Name) (contains "noopgate" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end -}}

{{/* Cluster-wide objects of two releases must not collide. */}}
{{- define "noopgate.clusterName" -}}
{{ include "noopgate.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "noopgate.selector" -}}
app.kubernetes.io/name: noopgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "noopgate.labels" -}}
{{ include "noopgate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "noopgate.metadata" -}}
name: {{ include "noopgate.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "noopgate.labels" . | nindent 2 }}
{{- end -}}

{{- define "noopgate.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{/* Each of these is empty for no. */}}
{{- define "noopgate.usesKubernetes" -}}
{{- if or .Values.webhook.enabled .Values.nodeWatch.enabled .Values.owners.apiGroups }}yes{{ end -}}
{{- end -}}

{{- define "noopgate.hasClaim" -}}
{{- if and .Values.persistence.enabled (or (not .Values.store.secretName) .Values.persistence.moveToStore) }}yes{{ end -}}
{{- end -}}

{{- define "noopgate.webhookSecret" -}}
{{ .Values.webhook.secretName | default (printf "%s-webhook" (include "noopgate.name" .)) }}
{{- end -}}

{{/* The Secrets to mount, by their folder under /etc/noopgate. */}}
{{- define "noopgate.secrets" -}}
ca: {{ required "ca.secretName is needed" .Values.ca.secretName | quote }}
{{- range $folder, $name := dict "keys" .Values.keys.secretName "clients" .Values.clientPasswords.secretName "proxy-tls" .Values.tls.proxySecretName "admin-tls" .Values.tls.adminSecretName }}
{{- if $name }}
{{ $folder }}: {{ $name | quote }}
{{- end }}
{{- end }}
{{- if .Values.webhook.enabled }}
webhook-tls: {{ include "noopgate.webhookSecret" . | quote }}
{{- end }}
{{- end -}}
