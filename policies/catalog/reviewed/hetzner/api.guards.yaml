# What the guards read of servers and volumes. docs/contributing/catalog.md explains each fact.
resources:
  server:
    facts:
      name: name
      created: created
      # A server that is off is still billed, and Rancher marks none as a node.
      always_on: { or: true }
      phase:
        at: status
        map: { initializing: starting, starting: starting, running: running, "off": stopped, deleting: leaving }
        or: busy
      cluster: { at: labels, tag: [cluster, cluster.x-k8s.io/cluster-name, "caph-cluster-*"] }
  volume:
    role: data
    facts: { name: name }
