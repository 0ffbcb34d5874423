wire:
  owners:
    addon: [cluster, addon]
    cluster: [cluster]
    nodegroup: [cluster, nodegroup]

resources:
  cluster:
    children: [{ resource: cluster-tags, at: tags }]
    fields:
      platformVersion: { ignore: output }
      version: { never: alias, show: true }
      resourcesVpcConfig.publicAccessCidrs: { show: true }
      resourcesVpcConfig.securityGroupIds: { show: true }
      resourcesVpcConfig.subnetIds: { show: true }
      logging.clusterLogging: { same: [set] }
      logging.clusterLogging.types: { same: [set] }
  nodegroup:
    role: pool
    children: [{ resource: nodegroup-tags, at: tags }]
    fields:
      health: { ignore: output }
      resources: { ignore: output }
      instanceTypes: { show: true }
      subnets: { same: [set], show: true }
      labels: { verbatim: true }
      taints: { key: [key, effect], same: [set] }
      version: { show: true, rolls: true }
      releaseVersion: { show: true, rolls: true }
      launchTemplate: { show: true, rolls: true }
      launchTemplate.version: { only_if: '^\d+$' }
  addon:
    children: [{ resource: addon-tags, at: tags }]
    fields:
      addonVersion: { show: true }
      configurationValues: { same: [json, zero] }
  tags:
    id: "{+owner}/tags"
    tags: ""
    fields: &tags { "": { verbatim: true } }
  cluster-tags: { id: "cluster/{cluster-name}/tags", tags: "", fields: *tags }
  nodegroup-tags: { id: "cluster/{cluster-name}/nodegroup/{nodegroup-name}/tags", tags: "", fields: *tags }
  addon-tags: { id: "cluster/{cluster-name}/addon/{addon-name}/tags", tags: "", fields: *tags }

operations:
  UpdateNodegroupConfig:
    resets: false
    sets:
      scalingConfig: { how: merge }
      labels.addOrUpdateLabels: { to: labels, how: merge }
      labels.removeLabels: { to: labels, how: remove }
      taints.addOrUpdateTaints: { to: taints, how: merge }
      taints.removeTaints: { to: taints, how: remove }
    wire: &update { answer: eks_update }
  # It replaces the nodes, and takes the newest image unless it names a release.
  UpdateNodegroupVersion:
    never: side_effect
    rolls: true
    sets:
      launchTemplate: { how: merge }
    wire: *update
  UpdateClusterConfig: { resets: false, wire: *update }
  UpdateClusterVersion: { never: alias, sets: { version: {} }, wire: *update }
  UpdateAddon:
    # It says what to do about changes within the cluster, which no read shows.
    hazards: { resolveConflicts: force }
    wire: *update
  UpdateCapability: { wire: *update }
  DescribeUpdate:
    kind: poll
    routes: ["GET /clusters/{cluster-name}/updates/{operation}"]
    wire: *update
  ListTagsForResource:
    shows: [{ resource: tags, at: tags }]
  TagResource:
    sets: { tags: { to: "" } }
  UntagResource:
    sets: { "?tagKeys": { to: "" } }
