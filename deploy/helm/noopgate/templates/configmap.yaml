{{- $policy := deepCopy .Values.policy }}
{{- $base := $policy.extends | default "default" }}
{{- if not (or (has $base (list "default" "observe" "production")) (hasKey .Values.policyFiles (clean $base)) (isAbs $base)) }}
{{- fail (printf "policy.extends is %q, which is not default, observe, production or a key of policyFiles" $base) }}
{{- end }}
{{- $access := $policy.access | default dict }}
{{- if and (not .Values.networkPolicy.enabled) (gt (len ($access.sources | default list)) 1) }}
{{- $_ := set $access "sources" (without $access.sources "2000::/3") }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
data:
  {{- merge (dict "policy.yaml" (printf "%s\n" (toYaml $policy))) .Values.policyFiles | toYaml | nindent 2 }}
