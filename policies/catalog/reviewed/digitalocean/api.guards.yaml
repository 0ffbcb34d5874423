# What the guards read of droplets, clusters and data. docs/contributing/catalog.md explains each fact.
resources:
  droplet:
    facts:
      name: name
      created: created_at
      # A droplet that is off is still billed, and Rancher marks none as a node.
      always_on: { or: true }
      phase: { at: status, map: { new: starting, active: running, "off": stopped, archive: leaving } }
      cluster: { at: tags, tag: ["cluster:*", "sigs-k8s-io:capdo:*", "k8s:*"] }
      # A tag here is a bare name, with no value that could hold a secret.
      tags: tags
  kubernetesCluster:
    role: cluster
    facts: { name: name }
  nodePool:
    role: pool
    facts:
      name: name
      # A pool has no status of its own.
      phase: { or: running }
      node_phases: { at: nodes, each: { phase: { at: status.state, map: { running: running }, or: busy } } }
      nodes: { at: count, or: 0 }
      vcpus: { at: size, as: digitalocean_vcpus }
      taints: { at: taints, as: taints }
  volume: &named
    role: data
    facts: { name: name }
  database:
    <<: *named
    rest: { path: "/v2/databases/{database}", envelope: database, list: databases }
    keys: { database: id }
  domain: { role: data }

operations:
  nodePool.create:
    facts: { creates_pool: name, pool_collection: { or: node_pools } }
  nodePool.put:
    facts: { nodes: count }
  kubernetesCluster.destroyWithAssociatedResources:
    kind: delete
    routes:
      - DELETE /v2/kubernetes/clusters/{cluster}/destroy_with_associated_resources/selective
      - DELETE /v2/kubernetes/clusters/{cluster}/destroy_with_associated_resources/dangerous
    resource: kubernetesCluster
  droplet.deleteByTag:
    kind: delete
    routes: [DELETE /v2/droplets]
    facts: { deletes_machines: { or: true }, tag: "?tag_name" }
  droplet.destroyWithAssociatedResources:
    kind: delete
    routes:
      - DELETE /v2/droplets/{droplet}/destroy_with_associated_resources/selective
      - DELETE /v2/droplets/{droplet}/destroy_with_associated_resources/dangerous
    resource: droplet
