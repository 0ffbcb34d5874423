apiVersion: v1
kind: Service
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "noopgate.selector" . | nindent 4 }}
  ports:
    - { name: proxy, port: 3128, targetPort: proxy }
    - { name: admin, port: 9128, targetPort: admin }
    {{- if .Values.webhook.enabled }}
    - { name: webhook, port: 443, targetPort: webhook }
    {{- end }}
