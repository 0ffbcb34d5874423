{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "noopgate.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    {{- /* A rule with an empty `from` would admit everyone, so there is none for an empty list. */}}
    {{- with .Values.networkPolicy.clients }}
    - ports: [{ port: 3128 }]
      from: {{ toJson . }}
    {{- end }}
    {{- with .Values.networkPolicy.admins }}
    - ports: [{ port: 9128 }]
      from: {{ toJson . }}
    {{- end }}
    {{- if .Values.webhook.enabled }}
    # The API server is not a pod, so no selector can name it.
    - ports: [{ port: 9443 }]
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
