{{- if include "noopgate.hasClaim" . }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
  annotations:
    # It may have the only copy of a hold.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.persistence.size }} }
{{- end }}
