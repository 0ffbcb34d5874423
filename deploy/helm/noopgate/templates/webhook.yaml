{{- if .Values.webhook.enabled }}
{{- if ne (empty .Values.webhook.secretName) (empty .Values.webhook.caBundle) }}
{{- fail "webhook.secretName and webhook.caBundle go together; leave both empty for cert-manager" }}
{{- end }}
{{- if not (or .Values.webhook.clientCaConfigMapName .Values.webhook.sources) }}
{{- fail "webhook.enabled needs webhook.clientCaConfigMapName or webhook.sources, or any pod could forge a review; see docs/webhook.md" }}
{{- end }}
{{- if and .Values.webhook.url (not .Values.webhook.caBundle) }}
{{- fail "webhook.url needs webhook.secretName and webhook.caBundle: cert-manager cannot give its CA to another API server" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "noopgate.clusterName" . }}
  labels:
    {{- include "noopgate.labels" . | nindent 4 }}
  {{- if not .Values.webhook.secretName }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "noopgate.name" . }}-webhook
  {{- end }}
webhooks:
  - name: {{ include "noopgate.clusterName" . }}.svc
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: 5
    namespaceSelector: {{ toJson .Values.webhook.namespaceSelector }}
    clientConfig:
      {{- if .Values.webhook.url }}
      url: {{ quote .Values.webhook.url }}
      {{- else }}
      service:
        name: {{ include "noopgate.name" . }}
        namespace: {{ .Release.Namespace | quote }}
        path: /validate
      {{- end }}
      {{- with .Values.webhook.caBundle }}
      caBundle: {{ b64enc . }}
      {{- end }}
    rules:
      - apiGroups: [core.gardener.cloud]
        apiVersions: [v1beta1]
        resources: [shoots]
        operations: [UPDATE, DELETE]
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta1, v1beta2]
        resources: [clusters]
        operations: [DELETE]
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta1, v1beta2]
        resources: [machinedeployments]
        operations: [UPDATE, DELETE]
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta1, v1beta2]
        resources: [machinedeployments/scale]
        operations: [UPDATE]
{{- end }}
