# What the guards read of AKS clusters and their agent pools. docs/contributing/catalog.md explains each fact.
resources:
  agentPool:
    facts:
      phase:
        at: properties.provisioningState
        map: &phases
          Creating: starting
          Succeeded: running
          Upgrading: rolling
          UpgradingNodeImageVersion: rolling
          Failed: failed
          Canceled: degraded
          Deleting: leaving
        or: busy
      power: &power { at: properties.powerState.code, map: { Stopped: stopped } }
      nodes: properties.count
      machine_type: properties.vmSize
      vcpus: { at: properties.vmSize, as: azure_vcpus }
      version: properties.orchestratorVersion
      taints: { at: properties.nodeTaints, as: taints }
  managedCluster:
    role: cluster
    facts:
      uid: properties.resourceUID
      pools:
        at: properties.agentPoolProfiles
        each:
          <<: &profile
            name: name
            power: { at: powerState.code, map: { Stopped: stopped } }
            nodes: count
            machine_type: vmSize
            version: orchestratorVersion
          phase: { at: provisioningState, map: *phases, or: busy }
          vcpus: { at: vmSize, as: azure_vcpus }
          taints: { at: nodeTaints, as: taints }

operations:
  managedCluster.put:
    facts:
      pools: { at: properties.agentPoolProfiles, each: *profile }
      pool_collection: { or: agentpools }
  agentPool.put:
    rolls: true
    facts:
      creates: { or: true }
      power: *power
      nodes: properties.count
      machine_type: properties.vmSize
      version: properties.orchestratorVersion
  agentPool.delete:
    facts:
      drain: { at: "?ignore-pod-disruption-budget", map: { "true": ignores }, or: evicts }
      drain_advice: { or: Leave ignore-pod-disruption-budget out of the request }
  agentPool.upgradeNodeImageVersion:
    kind: action
    routes:
      - POST /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}/agentpools/{pool}/upgradenodeimageversion
    resource: agentPool
    rolls: true
  agentPool.deleteMachines:
    kind: action
    routes:
      - POST /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}/agentpools/{pool}/deletemachines
    resource: agentPool
    facts: { deletes_machines: { or: true }, machines: machineNames }
