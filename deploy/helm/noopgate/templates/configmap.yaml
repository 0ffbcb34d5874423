apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
data:
  {{- merge (dict "policy.yaml" (printf "%s\n" (toYaml .Values.policy))) .Values.policyFiles | toYaml | nindent 2 }}
