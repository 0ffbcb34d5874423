# Ids are unique across DigitalOcean, and two tokens may reach one team, so no id holds an account.
conventions:
  list:
    neutral: ["?per_page"]
    filters: ["?tag_name", "?name", "?type"]
    pages: { token: ["?page"], next: [links.pages.next] }
resources:
  droplet:
    rest: { path: "/v2/droplets/{droplet}", envelope: droplet, list: droplets }
    keys: { droplet: id }
    role: machine
    health: { at: status, settled: [active, "off"], pending: [locked], optional: true }
    fields:
      status: { ignore: output }
      locked: { ignore: output }
  kubernetesCluster:
    rest: { path: "/v2/kubernetes/clusters/{cluster}", envelope: kubernetes_cluster, list: kubernetes_clusters }
    keys: { cluster: id }
    health: { at: status.state, settled: [running], failed: [error, degraded], optional: true }
    children: [{ resource: nodePool, each: node_pools }]
    fields:
      "": { show: true }
      "**": { same: [empty] }
      id: { ignore: output }
      status: { ignore: output }
      created_at: { ignore: output }
      node_pools: { ignore: output }
      updated_at: { ignore: bookkeeping }
      tags: &set { same: [set] }
  nodePool:
    rest: { path: "/v2/kubernetes/clusters/{cluster}/node_pools/{pool}", envelope: node_pool, list: node_pools }
    keys: { pool: id }
    fields:
      "": { show: true }
      "**": { same: [empty] }
      id: { ignore: output }
      nodes: { ignore: output }
      tags: *set
      taints: *set
      labels: { default: {}, verbatim: true }
  loadBalancer:
    rest: { path: "/v2/load_balancers/{balancer}", envelope: load_balancer, list: load_balancers }
    keys: { balancer: id }
    health: { at: status, settled: [active], failed: [errored], optional: true }
    fields:
      "": { show: true }
      "**": { same: [empty] }
      id: { ignore: output }
      ip: { ignore: output }
      ipv6: { ignore: output }
      status: { ignore: output }
      created_at: { ignore: output }
      # It is sent as a slug and read as an object, and it is fixed at creation.
      region: { ignore: output }
      droplet_ids: *set
      forwarding_rules: *set
      algorithm: { default: round_robin }
      sticky_sessions: { default: { type: none } }
      http_idle_timeout_seconds: { default: 60 }
      type: { default: REGIONAL }
      network: { default: EXTERNAL }
      network_stack: { default: IPV4 }
      tls_cipher_policy: { default: DEFAULT }
      size: { default: lb-small }
      size_unit: { default: 1 }
      "**.redirect_http_to_https": &off { default: false }
      "**.enable_proxy_protocol": *off
      "**.enable_backend_keepalive": *off
      "**.disable_lets_encrypt_dns_records": *off
      "**.tls_passthrough": *off
      firewall: { default: {} }
      firewall.allow: *set
      firewall.deny: *set
      # Fixed at creation. A write may echo it, and another value is forwarded.
      vpc_uuid: { ignore: output }
      health_check.check_interval_seconds: { default: 10 }
      health_check.response_timeout_seconds: { default: 5 }
      health_check.healthy_threshold: { default: 3 }
      health_check.unhealthy_threshold: { default: 5 }
  firewall:
    rest: { path: "/v2/firewalls/{firewall}", envelope: firewall, list: firewalls }
    keys: { firewall: id }
    health: { at: status, settled: [succeeded], failed: [failed], pending: [pending_changes], optional: true }
    fields:
      "": { show: true }
      "**": { same: [empty] }
      id: { ignore: output }
      status: { ignore: output }
      created_at: { ignore: output }
      pending_changes: { ignore: output }
      inbound_rules: *set
      outbound_rules: *set
      "**.addresses": *set
      "**.droplet_ids": *set
      "**.tags": *set
      "**.load_balancer_uids": *set
      "**.kubernetes_ids": *set
      "**.protocol": { same: [case] }
      # Every port, as a read spells it.
      "**.ports": { default: "0" }
  domain:
    rest: { path: "/v2/domains/{domain}", envelope: domain, list: domains }
    keys: { domain: name }
    spelling: { domain: [lowercase] }
  record:
    rest: { path: "/v2/domains/{domain}/records/{record}", envelope: domain_record, list: domain_records }
    keys: { record: id }
    spelling: { domain: [lowercase] }
    fields:
      "**": { same: [empty] }
      id: { ignore: output }
      type: { show: true }
      name: { show: true, same: [case] }
      ttl: { show: true }
      data: { same: [trailing_dot, case], show: true, when: { type: [CNAME, MX, NS, SRV] } }
  sshKey:
    rest: { path: "/v2/account/keys/{key}", envelope: ssh_key, list: ssh_keys }
    keys: { key: id }
  volume:
    rest: { path: "/v2/volumes/{volume}", envelope: volume, list: volumes }
    keys: { volume: id }
  vpc:
    rest: { path: "/v2/vpcs/{vpc}", envelope: vpc, list: vpcs }
    keys: { vpc: id }
    fields:
      "**": { same: [empty] }
      name: { show: true }
operations:
  loadBalancer.put: { noise: [region] }
  # These take only some of the fields that a read shows.
  record.put: { sets: { "": { how: merge } } }
  kubernetesCluster.put: &resetting { sets: { "": { how: merge } }, resets: true }
  nodePool.put: *resetting
  vpc.put: *resetting
  # A key has two names, its id and its fingerprint.
  sshKey.put: { never: not_declarative }
