{{- if include "noopgate.hasClaim" . }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.persistence.size }} }
{{- end }}
