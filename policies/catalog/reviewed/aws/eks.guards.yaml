# What the guards read of EKS node groups. docs/guards.md explains each fact.
resources:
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

operations:
  DeleteNodegroup:
    facts: { drain: { or: evicts } }
  UpdateNodegroupVersion:
    facts: { version: version }
  UpdateNodegroupConfig:
    facts: { nodes: scalingConfig.desiredSize }
