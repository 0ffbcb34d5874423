{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "noopgate.metadata" . | fromYaml | merge (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  # The job is `noopgate` whatever the release is called, as the alert rules expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "noopgate.selector" . | nindent 6 }}
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ quote .Values.serviceMonitor.interval }}
      # Otherwise the target's `service` label would replace the cloud service's.
      honorLabels: true
      {{- if .Values.tls.adminSecretName }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "noopgate.metadata" . | fromYaml | merge (pick .Values.prometheusRule "labels") | toYaml | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
