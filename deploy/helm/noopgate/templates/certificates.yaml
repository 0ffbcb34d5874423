{{- $name := include "noopgate.name" . }}
{{- $ca := .Values.ca.certManager }}
{{- $forWebhook := and .Values.webhook.enabled (not .Values.webhook.secretName) }}
{{- if or $forWebhook (and $ca.enabled (not $ca.issuerRef)) }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- if $ca.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  isCA: true
  commonName: noopgate CA
  secretName: {{ quote .Values.ca.secretName }}
  duration: {{ quote $ca.duration }}
  usages: [cert sign, digital signature]
  privateKey:
    algorithm: ECDSA
    size: 256
    encoding: PKCS8
    # Clients trust a root by its key, so a renewal must keep it. An intermediate's may change.
    rotationPolicy: {{ if $ca.issuerRef }}Always{{ else }}Never{{ end }}
  issuerRef: {{ $ca.issuerRef | default (dict "name" $name) | toJson }}
{{- end }}
{{- if $forWebhook }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "noopgate.labels" . | nindent 4 }}
spec:
  secretName: {{ include "noopgate.webhookSecret" . }}
  commonName: noopgate webhook
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: { algorithm: ECDSA, size: 256, encoding: PKCS8 }
  issuerRef: { name: {{ $name }} }
{{- end }}
