# What the guards read of GKE clusters and node pools. docs/contributing/catalog.md explains each fact.
resources:
  cluster:
    role: cluster
    facts: { uid: id }
  nodePool:
    facts:
      phase:
        at: status
        map:
          PROVISIONING: starting
          RUNNING: running
          RECONCILING: rolling
          RUNNING_WITH_ERROR: degraded
          ERROR: failed
          STOPPING: leaving
        or: busy
      # Protobuf's JSON leaves out zeros.
      nodes_per_zone: { at: initialNodeCount, or: 0 }
      zones: { at: locations, as: count }
      autoscaled: autoscaling.enabled
      groups: instanceGroupUrls
      vcpus: { at: config.machineType, as: google_vcpus }
      version: version
      link: selfLink
      taints: { at: config.taints, as: taints }
      accelerators: { at: config.accelerators, as: count }
      drain: { at: nodeDrainConfig.respectPdbDuringNodePoolDeletion, map: { "true": respects }, or: ignores }

operations:
  nodePools.delete:
    facts:
      drain_advice:
        or: >-
          Set nodeDrainConfig.respectPdbDuringNodePoolDeletion to true on the pool
          (in Terraform, node_drain_config.respect_pdb_during_node_pool_deletion)
  nodePools.update:
    facts: { version: nodeVersion }
  clusters.updateNodePool:
    facts: { version: update.desiredNodeVersion }
  nodePools.setSize:
    facts: { nodes_per_zone: { at: nodeCount, or: 0 } }
