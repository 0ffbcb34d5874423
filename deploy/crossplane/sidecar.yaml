# Gives one provider its own noopgate on loopback, so that no credential leaves its pod for a shared
# service. It needs Kubernetes 1.29 or later. Set the image, and then in the Provider:
#   spec: { runtimeConfigRef: { name: noopgate-sidecar } }
#
# The volume keeps holds, approvals and the CA when the pod is replaced. Only one pod can use it, so
# each further provider needs a copy of the claim and of the config under other names.
#
# Crossplane replaces this config's imagePullSecrets. If the image is private, list its Secret under
# packagePullSecrets in the Provider.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: noopgate-sidecar
  namespace: crossplane-system
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: noopgate-policy
  namespace: crossplane-system
data:
  policy.yaml: |
    extends: default
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: noopgate-sidecar
spec:
  deploymentTemplate:
    spec:
      selector: {}
      strategy: { type: Recreate }
      template:
        spec:
          # One user for both containers, so that the provider can read the certificate.
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
            fsGroup: 2000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          initContainers:
            - name: noopgate
              image: localhost/noopgate:0.1.0
              # Starts before the provider, and stops after it.
              restartPolicy: Always
              args:
                - serve
                - --listen=127.0.0.1:3128
                # Probes and scrapes come from outside the pod. All else there needs the token.
                - --admin-listen=[::]:9128
                - --state-dir=/var/lib/noopgate
                - --policy=/etc/noopgate/policy/policy.yaml
              ports:
                - { name: noopgate-admin, containerPort: 9128 }
              startupProbe:
                httpGet: { path: /readyz, port: noopgate-admin }
                periodSeconds: 1
                failureThreshold: 60
              livenessProbe:
                httpGet: { path: /healthz, port: noopgate-admin }
                timeoutSeconds: 5
              resources:
                requests: { cpu: 20m, memory: 64Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: noopgate-state, mountPath: /var/lib/noopgate }
                - { name: noopgate-policy, mountPath: /etc/noopgate/policy, readOnly: true }
          containers:
            - name: package-runtime
              env:
                - name: PROXY_USER
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['pkg.crossplane.io/provider']
                - name: HTTPS_PROXY
                  value: http://$(PROXY_USER):x@127.0.0.1:3128
                - name: NO_PROXY
                  value: $(KUBERNETES_SERVICE_HOST),.svc,.cluster.local,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal
                - name: SSL_CERT_DIR
                  value: /etc/ssl/certs:/etc/noopgate/trust
              volumeMounts:
                # The certificate alone: the provider sees no key and no token.
                - name: noopgate-state
                  subPath: ca/ca.crt
                  mountPath: /etc/noopgate/trust/ca.crt
                  readOnly: true
          volumes:
            - name: noopgate-state
              persistentVolumeClaim: { claimName: noopgate-sidecar }
            - name: noopgate-policy
              configMap:
                name: noopgate-policy
