# What the guards read of EKS clusters and node groups. docs/contributing/catalog.md explains each fact.
resources:
  cluster:
    role: cluster
    facts: { uid: createdAt }
  nodegroup:
    facts:
      phase:
        at: status
        map:
          CREATING: starting
          ACTIVE: running
          UPDATING: rolling
          DEGRADED: degraded
          CREATE_FAILED: failed
          DELETING: leaving
          # Its delete has begun, and only another can finish it.
          DELETE_FAILED: leaving
        or: busy
      nodes: scalingConfig.desiredSize
      vcpus: { at: instanceTypes, as: aws_vcpus }
      version: version
      taints: { at: taints, as: taints }

operations:
  DeleteNodegroup:
    facts: { drain: { or: evicts } }
  UpdateNodegroupVersion:
    facts: { version: version }
  UpdateNodegroupConfig:
    facts: { nodes: scalingConfig.desiredSize }
