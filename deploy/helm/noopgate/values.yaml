# The chart makes no secret itself, so it renders the same every time. See docs/setup.md.

image:
  # There is no public image: build deploy/Dockerfile, push it, and name it here.
  repository: localhost/noopgate
  # Empty: the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs `store` and `keys`.
replicas: 1

# The policy file (docs/policy.md). A change reaches running pods without a restart.
policy:
  extends: default
  access:
    # Every range from which clusters give pods their addresses. The NetworkPolicy narrows this
    # down. IPv6 pods have public addresses, so without a NetworkPolicy 2000::/3 is left out.
    sources:
      - 10.0.0.0/8
      - 100.64.0.0/10
      - 127.0.0.0/8
      - 172.16.0.0/12
      - 192.168.0.0/16
      - 198.18.0.0/15
      - 240.0.0.0/4
      - "::1"
      - fc00::/7
      - 2000::/3
# Files beside the policy, by name, for its `extends` and `catalog`.
policyFiles: {}

ca:
  # The signing CA, as tls.crt and tls.key. With certManager, the Secret that it fills.
  secretName: noopgate-ca
  certManager:
    enabled: false
    # Empty: a self-signed root. With an issuer of yours, an intermediate below it.
    issuerRef: {}
    duration: 87600h

keys:
  # A Secret with fingerprint.key and admin.tokens. Empty: one replica makes its own.
  secretName: ""

store:
  # A Secret whose `url` is redis:// or rediss://. Empty: SQLite, on the volume below.
  secretName: ""
  # A ConfigMap whose ca.crt signed the store's certificate.
  caConfigMapName: ""

# Holds and approvals outlast the pod. Not used with a store.
persistence:
  enabled: true
  size: 1Gi
  storageClassName: ""
  # Keeps the volume for one start with a store, which takes over its holds and approvals.
  moveToStore: false

clientPasswords:
  # A Secret with a key for each client, for `password_file: /etc/noopgate/clients/NAME`.
  secretName: ""

tls:
  # Secrets with tls.crt and tls.key. Empty: plain HTTP. Go's gRPC cannot use a TLS proxy.
  proxySecretName: ""
  adminSecretName: ""

upstream:
  # A Secret whose `url` is your egress proxy's, with any password.
  proxySecretName: ""
  noProxy: []
  # A ConfigMap whose ca.crt is trusted as well as the public roots.
  caConfigMapName: ""

# The admission webhook for Shoots and MachineDeployments (docs/webhook.md).
webhook:
  enabled: false
  # It needs one of these two, so that no pod can forge a review. A ConfigMap whose ca.crt signed the
  # API server's client certificate; the ranges that the API server calls from, such as 10.0.0.0/28.
  clientCaConfigMapName: ""
  sources: []
  # For an API server outside this cluster's own, such as Gardener's: https://HOST/validate.
  # It needs secretName and caBundle. Empty: the API server calls the Service.
  url: ""
  # Ignore: while noopgate is down, changes pass unjudged. Fail: they are refused.
  failurePolicy: Ignore
  namespaceSelector: {}
  # A Secret for SERVICE.NAMESPACE.svc or the url's host, and its CA as PEM. Empty: cert-manager
  # makes both.
  secretName: ""
  caBundle: ""

nodeWatch:
  enabled: false

owners:
  # The API groups of your managed resources and their composites, in which incidents' owners are
  # looked up, such as container.gcp.upbound.io.
  apiGroups: []
  # Post each loop's cause as an Event on its object and on its claim.
  postEvents: false

networkPolicy:
  enabled: true
  # Who may use the proxy.
  clients:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: crossplane-system }
  # Who may reach metrics, the API and the dashboard.
  admins:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  # Egress rules. Empty: no restriction.
  egress: []

# Both need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Used with tls.adminSecretName.
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# After SIGTERM, calls are still accepted for the delay, and then have the timeout to finish.
drain:
  delaySeconds: 5
  timeoutSeconds: 25

# Every IPv4 and IPv6 address of the pod.
listenAddress: "[::]"

resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each restart would make the keys on the volume readable by the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
