# Gives each provider its own noopgate on loopback: no credential leaves the pod for a shared
# service, and each pod makes its own CA. What noopgate has learnt ends with the pod.
#
# Needs Kubernetes 1.29 or later. Set the image, then, in each Provider:
#   spec: { runtimeConfigRef: { name: noopgate-sidecar } }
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
      template:
        spec:
          # One user for both containers, so that the provider can read the certificate.
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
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
                - --admin-listen=0.0.0.0:9128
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
                limits: { memory: 512Mi }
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
              emptyDir: {}
            - name: noopgate-policy
              configMap:
                name: noopgate-policy
