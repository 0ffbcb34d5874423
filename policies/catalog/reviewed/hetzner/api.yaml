# Ids are unique across Hetzner, and two tokens may reach one project, so no id holds an account.
conventions:
  list:
    neutral: ["?per_page", "?sort"]
    filters: ["?name", "?label_selector", "?status", "?fingerprint"]
    pages: { token: ["?page"], next: [meta.pagination.next_page] }
  # A PUT replaces each field that it carries, and leaves the others alone.
  put: { sets: { "": { how: merge } } }
  patch: false
resources:
  network:
    rest: { path: "/v1/networks/{id}", envelope: network, list: networks }
    keys: { id: id }
    tags: labels
    fields:
      id: { ignore: output }
      created: { ignore: output }
      status: { ignore: output }
      locked: { ignore: output }
      outgoing_traffic: { ignore: output }
      ingoing_traffic: { ignore: output }
      included_traffic: { ignore: output }
      name: { show: true }
      labels: { default: {}, verbatim: true }
  server:
    like: network
    rest: { path: "/v1/servers/{id}", envelope: server, list: servers }
    role: machine
    health: { at: status, settled: [running, "off"], pending: [locked], optional: true }
  loadBalancer:
    like: network
    rest: { path: "/v1/load_balancers/{id}", envelope: load_balancer, list: load_balancers }
    fields: { targets.health_status: { ignore: output } }
  firewall:
    like: network
    rest: { path: "/v1/firewalls/{id}", envelope: firewall, list: firewalls }
  volume:
    like: network
    rest: { path: "/v1/volumes/{id}", envelope: volume, list: volumes }
  floatingIp:
    like: network
    rest: { path: "/v1/floating_ips/{id}", envelope: floating_ip, list: floating_ips }
  primaryIp:
    like: network
    rest: { path: "/v1/primary_ips/{id}", envelope: primary_ip, list: primary_ips }
  placementGroup:
    like: network
    rest: { path: "/v1/placement_groups/{id}", envelope: placement_group, list: placement_groups }
  certificate:
    like: network
    rest: { path: "/v1/certificates/{id}", envelope: certificate, list: certificates }
  sshKey:
    like: network
    rest: { path: "/v1/ssh_keys/{id}", envelope: ssh_key, list: ssh_keys }
  image:
    like: network
    rest: { path: "/v1/images/{id}", envelope: image, list: images }
operations:
  action.get: { kind: poll, routes: ["GET /v1/actions", "GET /v1/actions/{id}"] }
