# What the guards read of droplets. docs/guards.md explains each fact.
resources:
  droplet:
    facts:
      name: name
      # A droplet that is off is still billed, and Rancher marks none as a node.
      always_on: { or: true }
      phase: { at: status, map: { new: starting, active: running, "off": stopped, archive: leaving } }
      cluster: { at: tags, tag: ["cluster:*", "sigs-k8s-io:capdo:*", "k8s:*"] }
      # A tag here is a bare name, with no value that could hold a secret.
      tags: tags

operations:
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
