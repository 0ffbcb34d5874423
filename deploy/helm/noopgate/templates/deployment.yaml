{{- if and (gt (int .Values.replicas) 1) (not .Values.store.secretName) }}
{{- fail "replicas above 1 need store.secretName: without a shared store, one replica cannot see another's writes" }}
{{- end }}
{{- if and .Values.store.secretName (not .Values.keys.secretName) }}
{{- fail "store.secretName needs keys.secretName: all pods must have the same fingerprint key and admin tokens" }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) .Values.persistence.moveToStore }}
{{- fail "persistence.moveToStore needs one replica: add the others once the first has started" }}
{{- end }}
{{- $secrets := include "noopgate.secrets" . | fromYaml }}
{{- $trusted := dict "upstream-ca" .Values.upstream.caConfigMapName "store-ca" .Values.store.caConfigMapName "webhook-client-ca" (ternary .Values.webhook.clientCaConfigMapName "" .Values.webhook.enabled) }}
{{- $scheme := ternary "HTTPS" "HTTP" (hasKey $secrets "admin-tls") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "noopgate.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if and .Values.store.secretName (not (include "noopgate.hasClaim" .)) }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- else }}
    # Two pods must never run side by side without a shared store, or on one volume.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "noopgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "noopgate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "noopgate.name" . }}
      automountServiceAccountToken: {{ not (empty (include "noopgate.usesKubernetes" .)) }}
      # Service links would add NOOPGATE_* variables of their own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds 10 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key, $value := dict "imagePullSecrets" .Values.image.pullSecrets | merge (pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity") }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "noopgate.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: noopgate
          image: {{ include "noopgate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen={{ .Values.listenAddress }}:3128
            - --admin-listen={{ .Values.listenAddress }}:9128
            - --state-dir=/var/lib/noopgate
            - --policy=/etc/noopgate/policy/policy.yaml
            - --ca-cert=/etc/noopgate/ca/tls.crt
            - --ca-key=/etc/noopgate/ca/tls.key
            - --drain-delay={{ .Values.drain.delaySeconds }}s
            - --drain-timeout={{ .Values.drain.timeoutSeconds }}s
            {{- if .Values.keys.secretName }}
            - --fingerprint-key=/etc/noopgate/keys/fingerprint.key
            - --admin-tokens=/etc/noopgate/keys/admin.tokens
            {{- end }}
            {{- if .Values.tls.proxySecretName }}
            - --tls-cert=/etc/noopgate/proxy-tls/tls.crt
            - --tls-key=/etc/noopgate/proxy-tls/tls.key
            {{- end }}
            {{- if .Values.tls.adminSecretName }}
            - --admin-tls-cert=/etc/noopgate/admin-tls/tls.crt
            - --admin-tls-key=/etc/noopgate/admin-tls/tls.key
            {{- end }}
            {{- range $flag, $name := $trusted }}
            {{- if $name }}
            - --{{ $flag }}=/etc/noopgate/{{ $flag }}/ca.crt
            {{- end }}
            {{- end }}
            {{- with .Values.upstream.noProxy }}
            - {{ printf "--upstream-no-proxy=%s" (join "," .) | quote }}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen={{ .Values.listenAddress }}:9443
            - --webhook-cert=/etc/noopgate/webhook-tls/tls.crt
            - --webhook-key=/etc/noopgate/webhook-tls/tls.key
            {{- range .Values.webhook.sources }}
            - {{ printf "--webhook-allow-source=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.nodeWatch.enabled }}
            - --watch-nodes
            {{- end }}
            {{- if .Values.owners.apiGroups }}
            - --find-owners
            {{- end }}
            {{- if .Values.owners.postEvents }}
            {{- if not .Values.owners.apiGroups }}{{ fail "owners.postEvents needs owners.apiGroups" }}{{ end }}
            - --post-events
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or .Values.store.secretName .Values.upstream.proxySecretName .Values.extraEnv }}
          env:
            {{- range $variable, $secret := dict "NOOPGATE_STORE" .Values.store.secretName "NOOPGATE_UPSTREAM_PROXY" .Values.upstream.proxySecretName }}
            {{- if $secret }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: { name: {{ quote $secret }}, key: url }
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- end }}
          ports:
            - { name: proxy, containerPort: 3128 }
            - { name: admin, containerPort: 9128 }
            {{- if .Values.webhook.enabled }}
            - { name: webhook, containerPort: 9443 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: admin, scheme: {{ $scheme }} }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: admin, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin, scheme: {{ $scheme }} }
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # Whole folders, never subPath, so that changed files reach the running pod.
          volumeMounts:
            - { name: state, mountPath: /var/lib/noopgate }
            - { name: policy, mountPath: /etc/noopgate/policy, readOnly: true }
            {{- range $folder, $name := merge (dict) $secrets $trusted }}
            {{- if $name }}
            - { name: {{ $folder }}, mountPath: /etc/noopgate/{{ $folder }}, readOnly: true }
            {{- end }}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: state
          {{- if include "noopgate.hasClaim" . }}
          persistentVolumeClaim: { claimName: {{ include "noopgate.name" . }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: policy
          configMap: { name: {{ include "noopgate.name" . }} }
        {{- range $folder, $name := $secrets }}
        - name: {{ $folder }}
          secret: { secretName: {{ quote $name }}, defaultMode: 288 } # 0440
        {{- end }}
        {{- range $folder, $name := $trusted }}
        {{- if $name }}
        - name: {{ $folder }}
          configMap: { name: {{ quote $name }} }
        {{- end }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
