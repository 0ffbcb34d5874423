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
    health: { at: status, settled: [active, "off"], pending: [locked] }
    fields:
      status: { ignore: output }
      locked: { ignore: output }
  kubernetesCluster:
    rest: { path: "/v2/kubernetes/clusters/{cluster}", envelope: kubernetes_cluster, list: kubernetes_clusters }
    keys: { cluster: id }
    health: { at: status.state, settled: [running], failed: [error, degraded] }
    children: [{ resource: nodePool, each: node_pools }]
    fields:
      "": { show: true }
      "**": { same: [zero] }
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
      "**": { same: [zero] }
      id: { ignore: output }
      nodes: { ignore: output }
      tags: *set
      taints: *set
      labels: { default: {}, verbatim: true }
  loadBalancer:
    rest: { path: "/v2/load_balancers/{balancer}", envelope: load_balancer, list: load_balancers }
    keys: { balancer: id }
    health: { at: status, settled: [active], failed: [errored] }
    fields:
      "": { show: true }
      "**": { same: [zero] }
      id: { ignore: output }
      ip: { ignore: output }
      ipv6: { ignore: output }
      status: { ignore: output }
      created_at: { ignore: output }
      # Sent as a slug, read as an object, and fixed at creation.
      region: { ignore: output }
      droplet_ids: *set
      forwarding_rules: *set
      algorithm: { default: round_robin }
      sticky_sessions: { default: { type: none } }
      http_idle_timeout_seconds: { default: 60 }
      type: { default: REGIONAL }
      network: { default: EXTERNAL }
  firewall:
    rest: { path: "/v2/firewalls/{firewall}", envelope: firewall, list: firewalls }
    keys: { firewall: id }
    health: { at: status, settled: [succeeded], failed: [failed], pending: [pending_changes] }
    fields:
      "": { show: true }
      "**": { same: [zero] }
      id: { ignore: output }
      status: { ignore: output }
      created_at: { ignore: output }
      pending_changes: { ignore: output }
      inbound_rules: *set
      outbound_rules: *set
      "**.addresses": *set
      "**.droplet_ids": *set
      "**.tags": *set
  domain:
    rest: { path: "/v2/domains/{domain}", envelope: domain, list: domains }
    keys: { domain: name }
    spelling: { domain: [lowercase] }
  record:
    rest: { path: "/v2/domains/{domain}/records/{record}", envelope: domain_record, list: domain_records }
    keys: { record: id }
    spelling: { domain: [lowercase] }
    fields:
      "**": { same: [zero] }
      id: { ignore: output }
      type: { show: true }
      name: { show: true, same: [case] }
      ttl: { show: true }
      data: { same: [trailing_dot] }
  sshKey:
    rest: { path: "/v2/account/keys/{key}", envelope: ssh_key, list: ssh_keys }
    keys: { key: id }
  volume:
    rest: { path: "/v2/volumes/{volume}", envelope: volume, list: volumes }
    keys: { volume: id }
operations:
  # These take only some of the fields that a read shows.
  record.put: { sets: { "": { how: merge } } }
  kubernetesCluster.put: &resetting { sets: { "": { how: merge } }, resets: true }
  nodePool.put: *resetting
  # A key has two names, its id and its fingerprint.
  sshKey.put: { never: not_declarative }
