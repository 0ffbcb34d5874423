# Sends a provider's cloud calls through the chart's release `noopgate` in the namespace `noopgate`.
#
# It needs the CA's certificate (never its key) beside the providers:
#   kubectl -n crossplane-system create configmap noopgate-trust --from-file=ca.crt
# Then, in each Provider:
#   spec: { runtimeConfigRef: { name: noopgate } }
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: noopgate
spec:
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          containers:
            - name: package-runtime
              env:
                # The provider's name, by which incidents, budgets and overrides know it.
                - name: PROXY_USER
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['pkg.crossplane.io/provider']
                - name: HTTPS_PROXY
                  value: http://$(PROXY_USER):x@noopgate.noopgate.svc:3128
                # The Kubernetes API is called by its address, and credentials come from link-local ones.
                - name: NO_PROXY
                  value: $(KUBERNETES_SERVICE_HOST),.svc,.cluster.local,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal
                # Adds to the public roots, which tunnelled token hosts still need.
                - name: SSL_CERT_DIR
                  value: /etc/ssl/certs:/etc/noopgate/trust
              volumeMounts:
                - name: noopgate-trust
                  mountPath: /etc/noopgate/trust
                  readOnly: true
          volumes:
            - name: noopgate-trust
              configMap:
                name: noopgate-trust
