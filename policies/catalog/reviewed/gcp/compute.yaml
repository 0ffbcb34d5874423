wire: { operations: compute }

resources:
  zones.instances:
    role: machine
    fields:
      name: { show: true }
      machineType: { show: true, link: "projects/{project}/zones/{zone}/machineTypes" }
      tags.items: &set { same: [set], show: true }
      metadata.items: { same: [set], key: [key] }
      serviceAccounts.scopes: *set
      resourcePolicies: &links { same: [set, self_link], show: true }
      scheduling.automaticRestart: { default: true }
      scheduling.onHostMaintenance: { default: MIGRATE }
      scheduling.provisioningModel: { default: STANDARD }
  commonInstanceMetadata:
    id: commonInstanceMetadata
    fields:
      "**": &zero { same: [zero] }
      kind: &output { ignore: output }
      fingerprint: { ignore: token }
      items: { same: [set], key: [key] }

  zones.instanceGroups: &named_ports
    fields:
      namedPorts: *set
  regions.instanceGroups: *named_ports
  zones.autoscalers: &autoscaler
    fields:
      autoscalingPolicy.coolDownPeriodSec: { default: 60 }
      autoscalingPolicy.mode: { default: "ON" }
      autoscalingPolicy.cpuUtilization.predictiveMethod: { default: NONE }
      target: &link { same: [self_link], show: true }
  regions.autoscalers: *autoscaler

  zones.instanceGroupManagers: &group
    role: capacity
    health: { at: status.isStable, settled: ["true"], optional: true }
    fields:
      instanceTemplate: &template { show: true, link: "projects/{project}/global/instanceTemplates", wide: true }
      versions: { wide: true }
      versions.instanceTemplate: *template
      # A read has it only to say what was `calculated`.
      versions.targetSize: &empty { default: {} }
      targetPools: *links
      namedPorts: *set
      distributionPolicy.zones: *set
  regions.instanceGroupManagers: *group

  global.firewalls:
    fields:
      name: { show: true }
      priority: { default: 1000 }
      direction: { default: INGRESS }
      logConfig: *empty
      allowed: *set
      allowed.ports: *set
      allowed.IPProtocol: { same: [case] }
      denied: *set
      denied.ports: *set
      denied.IPProtocol: { same: [case] }
      sourceRanges: *set
      destinationRanges: *set
      sourceTags: *set
      targetTags: *set
      sourceServiceAccounts: *set
      targetServiceAccounts: *set

  global.backendServices: &backend_service
    fields:
      backends: { same: [set] }
      backends.group: { show: true }
      healthChecks: { same: [set, self_link], show: true, link: "projects/{project}/global/healthChecks" }
      backends.balancingMode: { default: UTILIZATION }
      backends.capacityScaler: { default: 1 }
      backends.maxUtilization: { default: 0.8 }
      securityPolicy: *link
      edgeSecurityPolicy: *link
      <<: &cache_policy
        cdnPolicy.negativeCachingPolicy: *set
        "**.includeHttpHeaders": *set
        "**.includeNamedCookies": *set
        "**.queryStringBlacklist": *set
        "**.queryStringWhitelist": *set
      # Not shown, since a header may hold a key.
      customRequestHeaders: { same: [set] }
      customResponseHeaders: { same: [set] }
      connectionDraining: *empty
      iap: *empty
      logConfig: *empty
      logConfig.optionalMode: { default: EXCLUDE_ALL_OPTIONAL }
      loadBalancingScheme: { default: EXTERNAL }
      port: { default: 80 }
      portName: { default: http, show: true }
      protocol: { default: HTTP }
      sessionAffinity: { default: NONE }
      timeoutSec: { default: 30 }
  regions.backendServices: *backend_service
  global.backendBuckets:
    fields: *cache_policy

  global.sslPolicies: &ssl_policy
    fields:
      customFeatures: *set
  regions.sslPolicies: *ssl_policy
  regions.serviceAttachments:
    fields:
      consumerAcceptLists: *set
      consumerRejectLists: *set
      natSubnets: *links

  global.healthChecks: &health_check
    fields:
      checkIntervalSec: { default: 5 }
      timeoutSec: { default: 5 }
      healthyThreshold: { default: 2 }
      unhealthyThreshold: { default: 2 }
      logConfig: *empty
      "**.proxyHeader": { default: NONE }
      "**.requestPath": { default: / }
      httpHealthCheck.port: { default: 80 }
      httpsHealthCheck.port: { default: 443 }
  regions.healthChecks: *health_check

  global.urlMaps: &url_map
    fields:
      defaultService: *link
      hostRules: { same: [set] }
      hostRules.hosts: *set
      pathMatchers: { same: [set], key: [name] }
      pathMatchers.defaultService: *link
      # The longest path wins, whatever the order.
      pathMatchers.pathRules: { same: [set] }
      pathMatchers.pathRules.paths: *set
      pathMatchers.pathRules.service: *link
  regions.urlMaps: *url_map

  regions.subnetworks:
    fields:
      ipCidrRange: { show: true }
      secondaryIpRanges: { same: [set], key: [rangeName], show: true }
      logConfig: *empty

  regions.routers:
    fields:
      nats: { same: [set], key: [name] }
      nats.natIps: *links
      nats.drainNatIps: *links
      nats.autoNetworkTier: { default: PREMIUM }
      nats.endpointTypes: { default: [ENDPOINT_TYPE_VM] }
      nats.icmpIdleTimeoutSec: { default: 30 }
      nats.udpIdleTimeoutSec: { default: 30 }
      nats.tcpEstablishedIdleTimeoutSec: { default: 1200 }
      nats.tcpTransitoryIdleTimeoutSec: { default: 30 }
      nats.type: { default: PUBLIC }
      nats.subnetworks.sourceIpRangesToNat: *set
      nats.subnetworks.secondaryIpRangeNames: *set
      nats.subnetworks: { same: [set] }
      nats.subnetworks.name: *link
      bgpPeers: { same: [set], key: [name] }
      interfaces: { same: [set], key: [name] }
      "**.advertisedIpRanges": *set

  global.securityPolicies:
    children: [{ resource: global.securityPolicies.rules, each: rules }]
  global.securityPolicies.rules:
    id: global/securityPolicies/{securityPolicy}/rules/{priority}
    keys: { priority: priority }
    fields:
      "**": *zero
      kind: *output
      action: { show: true }
      preview: { show: true }
      priority: { show: true }
      match.versionedExpr: { show: true }
      match.config.srcIpRanges: *set

  global.targetHttpProxies:
    fields: { urlMap: *link }
  global.targetHttpsProxies:
    fields: { urlMap: *link, sslCertificates: { show: true } }
  # The three setters below leave `global/` out of their paths.
  targetHttpProxies: null
  targetHttpsProxies: null

operations:
  targetHttpProxies.setUrlMap:
    resource: global.targetHttpProxies
    noise: &request_id ["?requestId"]
    sets: { urlMap: urlMap }
  targetHttpsProxies.setUrlMap:
    resource: global.targetHttpsProxies
    noise: *request_id
    sets: { urlMap: urlMap }
  targetHttpsProxies.setSslCertificates:
    resource: global.targetHttpsProxies
    noise: *request_id
    sets: { sslCertificates: { always: true } }

  projects.get:
    shows: [{ resource: commonInstanceMetadata, at: commonInstanceMetadata }]
  projects.setCommonInstanceMetadata:
    resource: commonInstanceMetadata
    noise: *request_id
    sets: { "": "" }

  securityPolicies.getRule:
    keys: { priority: "?priority" }
    shows: [{ resource: global.securityPolicies.rules }]
  securityPolicies.patchRule:
    resource: global.securityPolicies.rules
    keys: { priority: "?priority" }
    sets: { "": { how: mask } }
    # The policy shows its rules too.
    wide: true
    wire: { mask: "?updateMask" }

  instances.setDeletionProtection:
    noise: *request_id
    sets: { "?deletionProtection": deletionProtection }
    wire: { typed: [deletionProtection] }
  instances.updateShieldedInstanceConfig:
    noise: *request_id
    sets: { "": { to: shieldedInstanceConfig, how: merge } }

  instanceGroupManagers.resize: &resize
    kind: update
    noise: *request_id
    sets: { "?size": targetSize }
    wire: { typed: [size] }
  regionInstanceGroupManagers.resize: *resize
