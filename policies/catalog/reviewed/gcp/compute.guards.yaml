# What the guards read of instances, their groups and disks. docs/contributing/catalog.md explains each fact.
resources:
  zones.instances:
    facts:
      phase:
        at: status
        map:
          PROVISIONING: starting
          STAGING: starting
          RUNNING: running
          STOPPING: leaving
          # A preempted instance ends up here too.
          TERMINATED: stopped
          STOPPED: stopped
          SUSPENDED: stopped
          REPAIRING: failed
        or: busy
      created: creationTimestamp
      cluster: { at: labels, tag: [goog-k8s-cluster-name, k8s-cluster-name, "capg-cluster-*"] }
  zones.instanceGroupManagers:
    facts: { nodes: targetSize, unborn_nodes: currentActions.creating }
  zones.disks: { role: data }
  regions.disks: { role: data }

operations:
  instanceGroupManagers.deleteInstances:
    resource: zones.instances
    keys: { instance: instances }
    links: ["gcp/compute/projects/{project}/zones/{zone}/instanceGroupManagers/{instanceGroupManager}"]
    facts: { deletes_machines: { or: true } }
  # Its instances lie in several zones, which only their links name.
  regionInstanceGroupManagers.deleteInstances:
    facts: { deletes_machines: { or: true }, machine_links: instances }
