# Google Kubernetes Engine. No part of its entry is generated, since its updates and its reads name
# fields differently and no model says how they pair.
service: gcp/container
root: projects/{project}
wire:
  operations: gke
  answer: operation
  maps: [labels, resourceLabels, metadata, sysctls, tags]

resources:
  cluster:
    id: locations/{location}/clusters/{cluster}
    keys: { cluster: name, location: location }
    health: { at: status, settled: [RUNNING], failed: [ERROR, DEGRADED], optional: true }
    children: [{ resource: nodePool, each: nodePools }]
    tags: resourceLabels
    fields:
      # Protobuf's JSON leaves out zeros.
      "**": { same: [zero] }
      "**.enabled": { show: true }
      "**.disabled": { show: true }
      etag: &token { ignore: token }
      labelFingerprint: *token
      maintenancePolicy.resourceVersion: *token
      # Each pool is a resource of its own.
      nodePools: { ignore: output }
      nodeConfig: { ignore: output }
      conditions: { ignore: output }
      createTime: { ignore: output }
      currentNodeCount: { ignore: output }
      currentNodeVersion: { ignore: output }
      endpoint: { ignore: output }
      expireTime: { ignore: output }
      instanceGroupUrls: { ignore: output }
      satisfiesPzi: { ignore: output }
      satisfiesPzs: { ignore: output }
      selfLink: { ignore: output }
      status: { ignore: output }
      statusMessage: { ignore: output }
      databaseEncryption.currentState: { ignore: output }
      databaseEncryption.decryptionKeys: { ignore: output }
      databaseEncryption.lastOperationErrors: { ignore: output }
      enterpriseConfig.clusterTier: { ignore: output }
      fleet.membership: { ignore: output }
      fleet.preRegistered: { ignore: output }
      ipAllocationPolicy.defaultPodIpv4RangeUtilization: { ignore: output }
      ipAllocationPolicy.additionalPodRangesConfig.podRangeInfo: { ignore: output }
      masterAuth.clientCertificate: { ignore: output }
      masterAuth.clientKey: { ignore: output }
      masterAuth.clusterCaCertificate: { ignore: output }
      privateClusterConfig.peeringName: { ignore: output }
      privateClusterConfig.privateEndpoint: { ignore: output }
      privateClusterConfig.publicEndpoint: { ignore: output }
      controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint: { ignore: output }
      controlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpoint: { ignore: output }
      controlPlaneEndpointsConfig.ipEndpointsConfig.publicEndpoint: { ignore: output }

      masterAuth.password: { never: secret }
      nodePoolDefaults.nodeConfigDefaults.containerdConfig: &pointer { never: pointer }
      # They name keys, whose primary versions move.
      databaseEncryption: { never: pointer, show: true }
      userManagedKeysConfig: *pointer
      # `latest`, `-`, `1.30` and even `1.30.5` each pick the newest version that matches.
      currentMasterVersion: { show: true, only_if: &fixed_version '^\d+\.\d+\.\d+-gke\.\d+$' }
      resourceLabels: &labels { verbatim: true, default: {} }
      network: { show: true, same: [self_link], link: "projects/{project}/global/networks" }

      locations: { show: true, same: [set], wide: true }
      # Each of these shares a setting with another field.
      workloadIdentityConfig: &resets { show: true, resets: true, default: {} }
      loggingConfig: *resets
      monitoringConfig: *resets
      masterAuthorizedNetworksConfig: *resets
      privateClusterConfig: *resets
      controlPlaneEndpointsConfig: *resets
      networkPolicy: *resets
      loggingService: { show: true, resets: true }
      monitoringService: { show: true, resets: true }
      shieldedNodes: { show: true, resets: true }

      loggingConfig.componentConfig.enableComponents: &set { show: true, same: [set] }
      monitoringConfig.componentConfig.enableComponents: *set
      masterAuthorizedNetworksConfig.cidrBlocks: *set
      controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks: *set
      autoscaling.resourceLimits: *set
      autoscaling.autoprovisioningLocations: *set
      autoscaling.autoprovisioningNodePoolDefaults.oauthScopes: *set
      enableK8sBetaApis.enabledApis: *set
      nodePoolAutoConfig.networkTags.tags: *set
      notificationConfig.pubsub.filter.eventType: *set
      autoscaling.resourceLimits.minimum: &number { show: true, same: [text] }
      autoscaling.resourceLimits.maximum: *number
      autoscaling.autoscalingProfile: { default: BALANCED }
      autoscaling.autoprovisioningNodePoolDefaults.imageType: { same: [case] }
      autoscaling.autoprovisioningNodePoolDefaults.management.upgradeOptions: { ignore: output }
      maintenancePolicy.window.dailyMaintenanceWindow.duration: { ignore: output }
      maintenancePolicy.window.maintenanceExclusions: { verbatim: true }

      # An empty message here means the same as none.
      addonsConfig.*: &settings { show: true, default: {} }
      authenticatorGroupsConfig: *settings
      binaryAuthorization: *settings
      costManagementConfig: *settings
      legacyAbac: *settings
      maintenancePolicy: *settings
      monitoringConfig.managedPrometheusConfig: *settings
      networkConfig.defaultSnatStatus: *settings
      networkConfig.dnsConfig: *settings
      networkConfig.gatewayApiConfig: *settings
      notificationConfig.pubsub: *settings
      releaseChannel: *settings
      resourceUsageExportConfig: *settings
      verticalPodAutoscaling: *settings
      name: { show: true }
      location: { show: true }
      autopilot: { show: true }
      autoscaling: { show: true }
      fleet: { show: true }
      ipAllocationPolicy: { show: true }
      networkConfig: { show: true }
      securityPostureConfig: { show: true }
      subnetwork: { show: true }

  nodePool:
    id: locations/{location}/clusters/{cluster}/nodePools/{pool}
    keys: { pool: name }
    role: pool
    health:
      at: status
      settled: [RUNNING]
      failed: [ERROR, RUNNING_WITH_ERROR]
      optional: true
      # The same update resumes an upgrade that was left half done.
      pending: [updateInfo.blueGreenInfo]
    tags: config.resourceLabels
    fields:
      "**": { same: [zero] }
      etag: *token
      conditions: { ignore: output }
      instanceGroupUrls: { ignore: output }
      kubeletCertInfo: { ignore: output }
      podIpv4CidrSize: { ignore: output }
      selfLink: { ignore: output }
      status: { ignore: output }
      statusMessage: { ignore: output }
      updateInfo: { ignore: output }
      management.upgradeOptions: { ignore: output }
      config.effectiveCgroupMode: { ignore: output }
      networkConfig.networkTierConfig: { ignore: output }
      networkConfig.podIpv4RangeUtilization: { ignore: output }

      config.metadata: { never: secret, verbatim: true }
      # It names certificates that are kept in Secret Manager.
      config.containerdConfig: { never: pointer, rolls: true }
      config.linuxNodeConfig.customNodeInit: *pointer
      version: { show: true, rolls: true, only_if: *fixed_version }
      config.imageType: { show: true, rolls: true, same: [case] }
      config.nodeImageConfig: &rolls { show: true, rolls: true }
      config.machineType: *rolls
      config.accelerators: { show: true, rolls: true, same: [set] }
      config.accelerators.acceleratorCount: *number
      config.storagePools: { show: true, rolls: true, same: [set] }
      config.maxRunDuration: { show: true, rolls: true, same: [duration] }
      config.flexStart: *rolls
      config.workloadMetadataConfig: *rolls
      config.windowsNodeConfig: *rolls
      config.loggingConfig: *rolls
      config.linuxNodeConfig: { rolls: true, default: {} }
      config.linuxNodeConfig.cgroupMode: { show: true }
      config.linuxNodeConfig.sysctls: *labels
      config.kubeletConfig: &rolling_settings { show: true, rolls: true, default: {} }
      config.kubeletConfig.podPidsLimit: *number
      config.kubeletConfig.allowedUnsafeSysctls: *set
      config.confidentialNodes: *rolling_settings
      config.fastSocket: *rolling_settings
      config.gcfsConfig: *rolling_settings
      config.gvnic: *rolling_settings
      queuedProvisioning: *rolling_settings

      # Two views of one disk.
      config.bootDisk: { show: true, rolls: true, resets: true }
      config.bootDisk.*: *number
      config.diskSizeGb: { show: true, rolls: true, resets: true, same: [text] }
      config.diskType: { show: true, rolls: true, resets: true }

      locations: *set
      config.oauthScopes: *set
      config.tags: *set
      config.taints: *set
      config.labels: *labels
      config.resourceLabels: *labels
      config.resourceManagerTags: *settings
      config.resourceManagerTags.tags: *labels
      config.consolidationDelay: { show: true, same: [duration] }
      autoscaling: *settings
      autoscaling.locationPolicy: { default: BALANCED }
      management: *settings
      upgradeSettings: { show: true }
      upgradeSettings.strategy: { default: SURGE }
      maxPodsConstraint.maxPodsPerNode: *number
      nodeDrainConfig: *settings
      name: { show: true }
      initialNodeCount: { show: true }
      maintenancePolicy: { show: true }
      networkConfig: { show: true }
      placementPolicy: { show: true }
      config.localSsdCount: { show: true }
      config.minCpuPlatform: { show: true }
      config.preemptible: { show: true }
      config.serviceAccount: { show: true }
      config.shieldedInstanceConfig: { show: true }
      config.spot: { show: true }
      config.taintConfig: { show: true }

operations:
  nodePools.get:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}
    # The path has the last word on which resource is meant.
    noise: &query_address ["?name", "?parent", "?projectId", "?zone", "?clusterId", "?nodePoolId"]
    shows: [{ resource: nodePool }]
  nodePools.list:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools
    noise: *query_address
    shows: [{ resource: nodePool, each: nodePools }]
  nodePools.create:
    kind: create
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools
    resource: nodePool
    keys: { pool: nodePool.name }
    neutral: &address [name, parent, projectId, zone, clusterId, nodePoolId]
    sets: { nodePool: "" }
  nodePools.delete:
    kind: delete
    routes:
      - DELETE /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}
      - DELETE /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}
    resource: nodePool
    noise: *query_address
  nodePools.update:
    kind: update
    routes:
      - PUT /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}/update
    resource: nodePool
    neutral: [name, projectId, zone, clusterId, nodePoolId, nodeConfigUpdateMode]
    tokens: [etag]
    hazards: { nodes: side_effect }
    wire: { empty_is_unset: true }
    sets:
      nodeVersion: version
      labels.labels: config.labels
      resourceLabels.labels: config.resourceLabels
      tags.tags: config.tags
      taints.taints: config.taints
      image: config.nodeImageConfig.image
      imageProject: config.nodeImageConfig.imageProject
      nodeNetworkConfig: { to: networkConfig, how: merge }
      locations: locations
      maintenancePolicy: maintenancePolicy
      nodeDrainConfig: nodeDrainConfig
      queuedProvisioning: queuedProvisioning
      upgradeSettings: upgradeSettings
      accelerators: config.accelerators
      bootDisk: config.bootDisk
      confidentialNodes: config.confidentialNodes
      consolidationDelay: config.consolidationDelay
      containerdConfig: config.containerdConfig
      diskSizeGb: config.diskSizeGb
      diskType: config.diskType
      fastSocket: config.fastSocket
      flexStart: config.flexStart
      gcfsConfig: config.gcfsConfig
      gvnic: config.gvnic
      imageType: config.imageType
      kubeletConfig: config.kubeletConfig
      linuxNodeConfig: config.linuxNodeConfig
      loggingConfig: config.loggingConfig
      machineType: config.machineType
      maxRunDuration: config.maxRunDuration
      resourceManagerTags: config.resourceManagerTags
      storagePools: config.storagePools
      taintConfig: config.taintConfig
      windowsNodeConfig: config.windowsNodeConfig
      workloadMetadataConfig: config.workloadMetadataConfig
  nodePools.setAutoscaling:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:setAutoscaling
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}/autoscaling
    resource: nodePool
    neutral: *address
    sets: { autoscaling: autoscaling }
  nodePools.setManagement:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:setManagement
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}/setManagement
    resource: nodePool
    neutral: *address
    sets: { management: management }
  nodePools.setSize:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:setSize
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}/setSize
    resource: nodePool
    neutral: *address
    sets: { nodeCount: initialNodeCount }
    # A pool does not show its live size, which the autoscaler moves.
    never: write_only
    wire: { implied: { nodeCount: 0 } }
  nodePools.rollback:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:rollback
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}:rollback
    resource: nodePool
    rolls: true
  nodePools.completeUpgrade:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:completeUpgrade
    resource: nodePool
    wire: { answer: empty }
  nodePools.fetchNodePoolUpgradeInfo:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}:fetchNodePoolUpgradeInfo
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/nodePools/{pool}:fetchNodePoolUpgradeInfo

  clusters.get:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}
    noise: *query_address
    shows: [{ resource: cluster }]
  clusters.list:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters
    noise: *query_address
    shows: [{ resource: cluster, each: clusters }]
    pages: { next: [missingZones] }
  clusters.create:
    kind: create
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters
    resource: cluster
    keys: { cluster: cluster.name }
    neutral: *address
    sets: { cluster: "" }
  clusters.delete:
    kind: delete
    routes:
      - DELETE /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}
      - DELETE /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}
    resource: cluster
    noise: *query_address
  clusters.update:
    kind: update
    routes:
      - PUT /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}
      - PUT /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}
    resource: cluster
    neutral: *address
    tokens: [update.etag]
    wire: { instead: { update.desiredNodePoolId: clusters.updateNodePool } }
    # These reach a pool that the request does not name, or add to and take from a list.
    hazards:
      update.additionalPodRangesConfig: side_effect
      update.desiredImage: side_effect
      update.desiredImageProject: side_effect
      update.desiredImageType: side_effect
      update.desiredNodePoolAutoscaling: side_effect
      update.desiredNodeVersion: side_effect
      update.removedAdditionalPodRangesConfig: side_effect
    sets:
      update.desiredAdditionalIpRangesConfig.additionalIpRangesConfigs: ipAllocationPolicy.additionalIpRangesConfigs
      update.desiredAddonsConfig: { to: addonsConfig, how: merge }
      update.desiredAmbientNetworkingConfig: networkConfig.ambientNetworkingConfig
      update.desiredAnonymousAuthenticationConfig: anonymousAuthenticationConfig
      update.desiredAuthenticatorGroupsConfig: authenticatorGroupsConfig
      update.desiredAutoIpamConfig: ipAllocationPolicy.autoIpamConfig
      update.desiredAutopilotClusterPolicyConfig: autopilot.clusterPolicyConfig
      update.desiredAutopilotWorkloadPolicyConfig: autopilot.workloadPolicyConfig
      update.desiredBinaryAuthorization: binaryAuthorization
      update.desiredClusterAutoscaling: autoscaling
      update.desiredClusterTelemetry: clusterTelemetry
      update.desiredCompliancePostureConfig: compliancePostureConfig
      update.desiredContainerdConfig: nodePoolDefaults.nodeConfigDefaults.containerdConfig
      update.desiredControlPlaneEgress: controlPlaneEgress
      update.desiredControlPlaneEndpointsConfig: { to: controlPlaneEndpointsConfig, how: merge }
      update.desiredCostManagementConfig: costManagementConfig
      update.desiredDatabaseEncryption: databaseEncryption
      update.desiredDatapathProvider: networkConfig.datapathProvider
      update.desiredDefaultEnablePrivateNodes: networkConfig.defaultEnablePrivateNodes
      update.desiredDefaultSnatStatus: networkConfig.defaultSnatStatus
      update.desiredDisableL4LbFirewallReconciliation: networkConfig.disableL4LbFirewallReconciliation
      update.desiredDnsConfig: networkConfig.dnsConfig
      update.desiredEmulatedVersion: currentEmulatedVersion
      update.desiredEnableCiliumClusterwideNetworkPolicy: networkConfig.enableCiliumClusterwideNetworkPolicy
      update.desiredEnableFqdnNetworkPolicy: networkConfig.enableFqdnNetworkPolicy
      update.desiredEnableMultiNetworking: networkConfig.enableMultiNetworking
      update.desiredEnablePrivateEndpoint: privateClusterConfig.enablePrivateEndpoint
      update.desiredEnterpriseConfig: enterpriseConfig
      update.desiredFleet: fleet
      update.desiredGatewayApiConfig: networkConfig.gatewayApiConfig
      update.desiredGcfsConfig: nodePoolDefaults.nodeConfigDefaults.gcfsConfig
      update.desiredHostMaintenancePolicy: nodePoolDefaults.nodeConfigDefaults.hostMaintenancePolicy
      update.desiredIdentityServiceConfig: identityServiceConfig
      update.desiredInTransitEncryptionConfig: networkConfig.inTransitEncryptionConfig
      update.desiredIntraNodeVisibilityConfig.enabled: networkConfig.enableIntraNodeVisibility
      update.desiredK8sBetaApis: enableK8sBetaApis
      update.desiredL4ilbSubsettingConfig.enabled: networkConfig.enableL4ilbSubsetting
      update.desiredLocations: locations
      update.desiredLoggingConfig: { to: loggingConfig, how: merge }
      update.desiredLoggingService: loggingService
      update.desiredManagedMachineLearningDiagnosticsConfig: managedMachineLearningDiagnosticsConfig
      update.desiredManagedOpentelemetryConfig: managedOpentelemetryConfig
      update.desiredMaster: master
      update.desiredMasterAuthorizedNetworksConfig: masterAuthorizedNetworksConfig
      update.desiredMasterVersion: currentMasterVersion
      update.desiredMeshCertificates: meshCertificates
      update.desiredMonitoringConfig: { to: monitoringConfig, how: merge }
      update.desiredMonitoringService: monitoringService
      update.desiredNetworkPerformanceConfig: networkConfig.networkPerformanceConfig
      update.desiredNetworkTierConfig: ipAllocationPolicy.networkTierConfig
      update.desiredNodeCreationConfig: nodeCreationConfig
      update.desiredNodeKubeletConfig: nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig
      update.desiredNodePoolAutoConfigKubeletConfig: nodePoolAutoConfig.nodeKubeletConfig
      update.desiredNodePoolAutoConfigLinuxNodeConfig: nodePoolAutoConfig.linuxNodeConfig
      update.desiredNodePoolAutoConfigNetworkTags: nodePoolAutoConfig.networkTags
      update.desiredNodePoolAutoConfigResourceManagerTags: nodePoolAutoConfig.resourceManagerTags
      update.desiredNodePoolLoggingConfig: nodePoolDefaults.nodeConfigDefaults.loggingConfig
      update.desiredNodePoolUpgradeConcurrencyConfig: nodePoolUpgradeConcurrencyConfig
      update.desiredNotificationConfig: notificationConfig
      update.desiredParentProductConfig: parentProductConfig
      update.desiredPodAutoscaling: podAutoscaling
      update.desiredPodSecurityPolicyConfig: podSecurityPolicyConfig
      update.desiredPrivateClusterConfig: { to: privateClusterConfig, how: merge }
      update.desiredPrivateIpv6GoogleAccess: networkConfig.privateIpv6GoogleAccess
      update.desiredPrivilegedAdmissionConfig: autopilot.privilegedAdmissionConfig
      update.desiredProtectConfig: protectConfig
      update.desiredRbacBindingConfig: rbacBindingConfig
      update.desiredReleaseChannel: releaseChannel
      update.desiredResourceUsageExportConfig: resourceUsageExportConfig
      update.desiredRollbackSafeUpgrade: rollbackSafeUpgrade
      update.desiredScheduleUpgradeConfig: scheduleUpgradeConfig
      update.desiredSecretManagerConfig: secretManagerConfig
      update.desiredSecretSyncConfig: secretSyncConfig
      update.desiredSecurityPostureConfig: { to: securityPostureConfig, how: merge }
      update.desiredServiceExternalIpsConfig: networkConfig.serviceExternalIpsConfig
      update.desiredShieldedNodes: shieldedNodes
      update.desiredStackType: ipAllocationPolicy.stackType
      update.desiredTpuConfig: tpuConfig
      update.desiredUserManagedKeysConfig: userManagedKeysConfig
      update.desiredVerticalPodAutoscaling: verticalPodAutoscaling
      update.desiredWorkloadAltsConfig: workloadAltsConfig
      update.desiredWorkloadCertificates: workloadCertificates
      update.desiredWorkloadIdentityConfig: workloadIdentityConfig
      update.enableK8sBetaApis: enableK8sBetaApis
      update.gkeAutoUpgradeConfig: gkeAutoUpgradeConfig
      update.privateClusterConfig: { to: privateClusterConfig, how: merge }
      update.userManagedKeysConfig: userManagedKeysConfig
  clusters.updateNodePool:
    name: clusters.update
    kind: update
    resource: nodePool
    keys: { pool: update.desiredNodePoolId }
    neutral: *address
    sets:
      update.desiredNodeVersion: version
      update.desiredImageType: config.imageType
      update.desiredImage: config.nodeImageConfig.image
      update.desiredImageProject: config.nodeImageConfig.imageProject
      update.desiredNodePoolAutoscaling: autoscaling
  clusters.setAddons:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setAddons
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/addons
    resource: cluster
    neutral: *address
    sets: { addonsConfig: { how: merge } }
  clusters.setLegacyAbac:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setLegacyAbac
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/legacyAbac
    resource: cluster
    neutral: *address
    sets: { enabled: legacyAbac.enabled }
    wire: { implied: { enabled: false } }
  clusters.setLocations:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setLocations
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/locations
    resource: cluster
    neutral: *address
    sets: { locations: locations }
  clusters.setLogging:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setLogging
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/logging
    resource: cluster
    neutral: *address
    sets: { loggingService: loggingService }
  clusters.setMonitoring:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setMonitoring
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/monitoring
    resource: cluster
    neutral: *address
    sets: { monitoringService: monitoringService }
  clusters.setMaintenancePolicy:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setMaintenancePolicy
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:setMaintenancePolicy
    resource: cluster
    neutral: *address
    sets: { maintenancePolicy: { always: true } }
  clusters.setNetworkPolicy:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setNetworkPolicy
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:setNetworkPolicy
    resource: cluster
    neutral: *address
    sets: { networkPolicy: networkPolicy }
  clusters.setResourceLabels:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setResourceLabels
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/resourceLabels
    resource: cluster
    neutral: *address
    tokens: [labelFingerprint]
    sets: { resourceLabels: { always: true } }
  clusters.updateMaster:
    kind: update
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:updateMaster
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}/master
    resource: cluster
    neutral: *address
    sets: { masterVersion: currentMasterVersion }
  clusters.setMasterAuth:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:setMasterAuth
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:setMasterAuth
    resource: cluster
  clusters.startIpRotation:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:startIpRotation
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:startIpRotation
    resource: cluster
  clusters.completeIpRotation:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:completeIpRotation
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:completeIpRotation
    resource: cluster
  clusters.completeControlPlaneUpgrade:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:completeControlPlaneUpgrade
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:completeControlPlaneUpgrade
    resource: cluster
  clusters.fetchClusterUpgradeInfo:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:fetchClusterUpgradeInfo
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/clusters/{cluster}:fetchClusterUpgradeInfo
  clusters.checkAutopilotCompatibility:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}:checkAutopilotCompatibility
  clusters.getJwks:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/jwks
  clusters.getOpenIdConfiguration:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/clusters/{cluster}/.well-known/openid-configuration

  operations.get:
    kind: poll
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/operations/{operation}
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/operations/{operation}
  operations.list:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/operations
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/operations
  operations.cancel:
    kind: action
    routes:
      - POST /{version=v1|v1beta1}/projects/{project}/locations/{location}/operations/{operation}:cancel
      - POST /{version=v1|v1beta1}/projects/{project}/zones/{location}/operations/{operation}:cancel
    wire: { answer: empty }
  getServerConfig:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations/{location}/serverConfig
      - GET /{version=v1|v1beta1}/projects/{project}/zones/{location}/serverconfig
  locations.list:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/locations
  usableSubnetworks.list:
    kind: read
    routes:
      - GET /{version=v1|v1beta1}/projects/{project}/aggregated/usableSubnetworks
