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

  zones.instanceGroupManagers: &group
    role: capacity
    health: { at: status.isStable, settled: ["true"], optional: true }
    fields:
      instanceTemplate: &template { show: true, link: "projects/{project}/global/instanceTemplates", wide: true }
      versions: { wide: true }
      versions.instanceTemplate: *template
      targetPools: *links
  regions.instanceGroupManagers: *group

  global.firewalls:
    fields:
      name: { show: true }
      priority: { default: 1000 }
      direction: { default: INGRESS }
      logConfig: { default: {} }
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
      securityPolicy: &link { same: [self_link], show: true }
      sessionAffinity: { default: NONE }
      timeoutSec: { default: 30 }
  regions.backendServices: *backend_service

  global.healthChecks: &health_check
    fields:
      checkIntervalSec: { default: 5 }
      timeoutSec: { default: 5 }
      healthyThreshold: { default: 2 }
      unhealthyThreshold: { default: 2 }
      "**.proxyHeader": { default: NONE }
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

  regions.routers:
    fields:
      nats: { same: [set], key: [name] }
      nats.natIps: *links
      nats.subnetworks: { same: [set] }
      nats.subnetworks.name: *link
      bgpPeers: { same: [set], key: [name] }
      interfaces: { same: [set], key: [name] }
      bgp.advertisedIpRanges: *set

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
