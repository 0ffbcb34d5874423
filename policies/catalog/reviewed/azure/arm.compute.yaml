# AKS, scale sets and machines.
resources:
  agentPool:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}/agentpools/{pool}" }
    keys: { pool: name }
    role: pool
    tags: properties.tags
    fields:
      properties: { show: true }
      properties.orchestratorVersion: { rolls: true }
      properties.powerState: &running { default: { code: Running } }
      properties.type: &scale_sets { default: VirtualMachineScaleSets }
      properties.upgradeSettings: &empty { default: {} }
      # A cluster's `agentPoolProfiles` have these too.
      <<: &pool_fields
        "**.currentOrchestratorVersion": &output { ignore: output }
        "**.status": *output
        # AKS fills it in. A write may echo it, and another value rolls the pool back.
        "**.nodeImageVersion": *output
        "**.vmSize": &enum { same: [case], show: true }
        "**.mode": *enum
        "**.osDiskType": *enum
        "**.vnetSubnetID": *enum
        "**.podSubnetID": *enum
        "**.availabilityZones": &set { same: [set, empty], show: true }
        "**.nodeTaints": *set
        "**.nodeLabels": { verbatim: true, whole: true, default: {} }
        "**.enableAutoScaling": &off { default: false }
        "**.enableEncryptionAtHost": *off
        "**.enableFIPS": *off
        "**.enableNodePublicIP": *off
        "**.enableSecureBoot": *off
        "**.enableUltraSSD": *off
        "**.enableVTPM": *off
        "**.securityProfile": *empty
        "**.kubeletDiskType": { default: OS }
        "**.maxSurge": { default: 10% }
        "**.maxUnavailable": { default: "0" }
        "**.osSKU": { default: Ubuntu, same: [case] }
        "**.osType": { default: Linux, same: [case] }
        "**.scaleDownMode": { default: Delete }
        "**.scaleSetPriority": { default: Regular }
        "**.workloadRuntime": { default: OCIContainer }
  managedCluster:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}" }
    fields:
      <<: *pool_fields
      kind: { default: Base }
      sku: *empty
      sku.name: { default: Base }
      sku.tier: { default: Free }
      properties.powerState: *output
      properties.currentKubernetesVersion: *output
      properties.fqdn: *output
      properties.privateFQDN: *output
      properties.azurePortalFQDN: *output
      properties.maxAgentPools: *output
      properties.resourceUID: *output
      properties.oidcIssuerProfile.issuerURL: *output
      "**.effectiveOutboundIPs": *output
      properties.addonProfiles.*.identity: *output
      properties.ingressProfile.webAppRouting.identity: *output
      properties.nodeResourceGroup: *output
      "**.enabled": &shown { show: true }
      # A switch written as text, whose name only looks like a secret's.
      "**.enableSecretRotation": *shown
      "**.logAnalyticsWorkspaceResourceID": *enum
      properties.kubernetesVersion: { show: true, rolls: true }
      properties.dnsPrefix: *shown
      properties.networkProfile: *shown
      properties.autoScalerProfile: *shown
      properties.autoUpgradeProfile: *shown
      properties.aadProfile.adminGroupObjectIDs: *set
      properties.apiServerAccessProfile: { show: true, default: {} }
      properties.apiServerAccessProfile.authorizedIPRanges: *set
      properties.apiServerAccessProfile.enablePrivateCluster: *off
      properties.disableLocalAccounts: *off
      properties.oidcIssuerProfile: *empty
      properties.oidcIssuerProfile.enabled: *off
      properties.workloadAutoScalerProfile: *empty
      properties.servicePrincipalProfile: { default: { clientId: msi } }
      properties.supportPlan: { default: KubernetesOfficial }
      properties.upgradeSettings.overrideSettings.forceUpgrade: { never: force }
      properties.agentPoolProfiles: *set
      properties.agentPoolProfiles.powerState: *running
      properties.agentPoolProfiles.type: *scale_sets
      properties.agentPoolProfiles.upgradeSettings: *empty

  virtualMachine:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.compute/virtualmachines/{name}" }
    fields:
      resources: *output
      properties.vmId: *output
      "**.exactVersion": *output
      "**.enableVMAgentPlatformUpdates": *output
      "**.vmSize": *enum
      "**.networkProfile": *shown
      "**.storageProfile": *shown
      # A blob's address may end in a signature.
      "**.uri": { never: secret }
      # A gallery image without a version is its newest one.
      properties.storageProfile.imageReference.id: &fixed_image
        only_if: '(?i)/versions/\d+\.\d+\.\d+$|/providers/Microsoft\.Compute/images/'
      "**.communityGalleryImageId": *fixed_image
      "**.sharedGalleryImageId": *fixed_image
      "**.applicationGatewayBackendAddressPools": *set
      "**.applicationSecurityGroups": *set
      "**.loadBalancerBackendAddressPools": *set
      "**.loadBalancerInboundNatPools": *set
      "**.dataDisks": &none { default: [] }
      "**.dnsServers": *none
      "**.secrets": *none
      "**.dnsSettings": *empty
      "**.disableTcpStateTracking": *off
      "**.enableAcceleratedNetworking": *off
      "**.enableIPForwarding": *off
      "**.allowExtensionOperations": &on { default: true }
      "**.provisionVMAgent": *on
      "**.requireGuestProvisionSignal": *on
      "**.privateIPAddressVersion": { default: IPv4 }
  scaleSet:
    like: virtualMachine
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.compute/virtualmachinescalesets/{name}" }
    fields:
      sku.tier: { default: Standard }
      properties.uniqueId: *output
      properties.upgradePolicy: *shown
      properties.upgradePolicy.mode: *enum
      properties.orchestrationMode: { default: Uniform, show: true }
      properties.doNotRunExtensionsOnOverprovisionedVMs: *off
      properties.virtualMachineProfile.storageProfile.imageReference.id: *fixed_image
      properties.virtualMachineProfile.extensionProfile.extensions: { same: [set] }
      properties.virtualMachineProfile.extensionProfile.extensions.id: *output
      properties.virtualMachineProfile.extensionProfile.extensions.type: *output
