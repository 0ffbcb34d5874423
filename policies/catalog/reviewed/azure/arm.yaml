# Azure Resource Manager works by convention. The named types add what convention cannot know.
root: subscriptions/{subscription}
fold_case: true
wire:
  # A PUT to a resource of one of these types runs something, or stores what no read shows.
  side_effects: [deployment, deploymentscript, deploymentstack, runcommand, extension, job, run, taskrun,
                 export, execution, remediation, restorepoint, snapshot, backup, secret, namedvalue,
                 sourcecontrol, config, failover, trigger]
conventions:
  get: { neutral: ["?$expand"] }
  list:
    neutral: ["?$expand", "?$top"]
    filters: ["?$filter"]
    pages: { token: ["?$skiptoken", "?$skipToken", "?skipToken"], next: [nextLink] }
  # A parent's body may hold its children, and a child's fields show in its parent.
  patch: { wide: true }
  # A PUT creates.
  create: false
resources:
  resource:
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}", list: value }
    keys: { name: name }
    health: { at: properties.provisioningState, settled: [Succeeded], failed: [Failed, Canceled], optional: true }
    tags: tags
    fields:
      id: { ignore: output }
      name: { ignore: output }
      type: { ignore: output }
      systemData: { ignore: bookkeeping }
      "**.etag": &token { ignore: token }
      "**.eTag": *token
      "**.provisioningState": { ignore: output }
      "**.resourceGuid": { ignore: output }
      "**.timeCreated": { ignore: output }
      identity.principalId: { ignore: output }
      identity.tenantId: { ignore: output }
      identity.type: &enum { same: [case, spacing], show: true }
      identity.userAssignedIdentities.*.principalId: { ignore: output }
      identity.userAssignedIdentities.*.clientId: { ignore: output }
      "**": { key: [name] }
      "**.id": { same: [case], show: true }
      "**.tags": { verbatim: true, whole: true, default: {} }
      "**.forceUpdateTag": { never: force }
      "**.protectedSettings": { never: secret }
      "**.customData": { never: write_only }
      "**.fileUris": { never: pointer }
      "**.packageUri": { never: pointer }
      "**.templateLink": { never: pointer }
      "**.createMode": { never: write_only }
      location: *enum
      kind: *enum
      sku: { show: true }
      sku.name: *enum
      zones: &set { same: [set], show: true }
  child:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}" }
    keys: { name2: name }
  grandchild:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}/{type3}/{name3}" }
    keys: { name3: name }
  greatGrandchild:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}/{type3}/{name3}/{type4}/{name4}" }
    keys: { name4: name }
  subscriptionResource:
    like: resource
    rest: { path: "/subscriptions/{subscription}/providers/{provider}/{type}/{name}" }
  resourceGroup:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}" }
    keys: { group: name }

  managedCluster:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}" }
    fields:
      properties.powerState: { ignore: output }
      properties.currentKubernetesVersion: { ignore: output }
      properties.fqdn: { ignore: output }
      properties.privateFQDN: { ignore: output }
      properties.azurePortalFQDN: { ignore: output }
      properties.maxAgentPools: { ignore: output }
      properties.resourceUID: { ignore: output }
      properties.status: { ignore: output }
      properties.oidcIssuerProfile.issuerURL: { ignore: output }
      properties.networkProfile.loadBalancerProfile.effectiveOutboundIPs: { ignore: output }
      properties.addonProfiles.*.identity: { ignore: output }
      properties.kubernetesVersion: { show: true, rolls: true }
      properties.dnsPrefix: { show: true }
      properties.networkProfile: { show: true }
      properties.autoScalerProfile: { show: true }
      properties.apiServerAccessProfile: { show: true }
      properties.apiServerAccessProfile.authorizedIPRanges: *set
      properties.upgradeSettings.overrideSettings.forceUpgrade: { never: force }
      properties.agentPoolProfiles: *set
      properties.agentPoolProfiles.currentOrchestratorVersion: { ignore: output }
      properties.agentPoolProfiles.nodeImageVersion: { ignore: output }
      properties.agentPoolProfiles.powerState: { ignore: output }
      properties.agentPoolProfiles.status: { ignore: output }
      properties.agentPoolProfiles.availabilityZones: *set
      properties.agentPoolProfiles.vmSize: *enum
      properties.agentPoolProfiles.nodeLabels: &labels { verbatim: true, whole: true, default: {} }
  agentPool:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.containerservice/managedclusters/{name}/agentpools/{pool}" }
    keys: { pool: name }
    role: pool
    tags: properties.tags
    fields:
      properties: { show: true }
      properties.currentOrchestratorVersion: { ignore: output }
      properties.nodeImageVersion: { ignore: output }
      properties.status: { ignore: output }
      properties.orchestratorVersion: { rolls: true }
      properties.powerState: { default: { code: Running } }
      properties.vmSize: *enum
      properties.availabilityZones: *set
      properties.nodeTaints: *set
      properties.nodeLabels: *labels
      properties.upgradeSettings: { default: {} }
      properties.enableAutoScaling: &off { default: false }
      properties.enableFIPS: *off
      properties.enableNodePublicIP: *off
      properties.enableEncryptionAtHost: *off
      properties.enableUltraSSD: *off
      properties.osType: { default: Linux }
      properties.type: { default: VirtualMachineScaleSets }
      properties.kubeletDiskType: { default: OS }
      properties.scaleDownMode: { default: Delete }
      properties.workloadRuntime: { default: OCIContainer }

  scaleSet:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.compute/virtualmachinescalesets/{name}" }
    fields:
      properties.uniqueId: { ignore: output }
      properties.upgradePolicy: { show: true }
      properties.orchestrationMode: { default: Uniform, show: true }
      properties.doNotRunExtensionsOnOverprovisionedVMs: *off
      properties.virtualMachineProfile.networkProfile: { show: true }
      properties.virtualMachineProfile.storageProfile: { show: true }
      properties.virtualMachineProfile.storageProfile.imageReference.exactVersion: { ignore: output }
      # A gallery image without a version is its newest one.
      properties.virtualMachineProfile.storageProfile.imageReference.id:
        only_if: '(?i)/versions/\d+\.\d+\.\d+$|/providers/Microsoft\.Compute/images/'
      "**.loadBalancerBackendAddressPools": *set
      "**.applicationSecurityGroups": *set
      sku.tier: { default: Standard }

  network:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/{type}/{name}" }
    fields:
      "**": { same: [zero] }
      "**.protocol": *enum
      "**.authorizationKey": &secret { never: secret }
      "**.sslCertificates": *secret
  loadBalancer:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/loadbalancers/{name}" }
    fields:
      properties: { show: true }
      sku.tier: { default: Regional }
      properties.frontendIPConfigurations: *set
      properties.frontendIPConfigurations.id: { ignore: output }
      properties.frontendIPConfigurations.type: { ignore: output }
      properties.frontendIPConfigurations.properties.privateIPAllocationMethod: { default: Dynamic }
      properties.frontendIPConfigurations.properties.privateIPAddressVersion: { default: IPv4 }
      properties.frontendIPConfigurations.properties.loadBalancingRules: { ignore: output }
      properties.frontendIPConfigurations.properties.inboundNatRules: { ignore: output }
      properties.frontendIPConfigurations.properties.outboundRules: { ignore: output }
      properties.backendAddressPools: *set
      properties.backendAddressPools.id: { ignore: output }
      properties.backendAddressPools.type: { ignore: output }
      properties.backendAddressPools.properties: { default: {} }
      properties.backendAddressPools.properties.backendIPConfigurations: { ignore: output }
      properties.backendAddressPools.properties.loadBalancingRules: { ignore: output }
      properties.backendAddressPools.properties.outboundRules: { ignore: output }
      properties.probes: *set
      properties.probes.id: { ignore: output }
      properties.probes.type: { ignore: output }
      properties.probes.properties.loadBalancingRules: { ignore: output }
      properties.probes.properties.intervalInSeconds: { default: 15 }
      properties.probes.properties.probeThreshold: { default: 1 }
      properties.loadBalancingRules: *set
      properties.loadBalancingRules.id: { ignore: output }
      properties.loadBalancingRules.type: { ignore: output }
      properties.loadBalancingRules.properties.idleTimeoutInMinutes: &four { default: 4 }
      properties.loadBalancingRules.properties.loadDistribution: { default: Default }
      properties.inboundNatRules: *set
      properties.inboundNatRules.id: { ignore: output }
      properties.inboundNatRules.type: { ignore: output }
      properties.inboundNatRules.properties.idleTimeoutInMinutes: *four
      properties.inboundNatRules.properties.backendIPConfiguration: { ignore: output }
      properties.outboundRules: *set
      properties.outboundRules.id: { ignore: output }
      properties.outboundRules.type: { ignore: output }
      properties.outboundRules.properties.idleTimeoutInMinutes: *four
  virtualNetwork:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/virtualnetworks/{name}" }
    fields:
      properties: { show: true }
      properties.addressSpace.addressPrefixes: *set
      properties.dhcpOptions: { default: {} }
      properties.privateEndpointVNetPolicies: { default: Disabled }
      properties.subnets: *set
      properties.subnets.id: { ignore: output }
      properties.subnets.type: { ignore: output }
      properties.subnets.properties.ipConfigurations: { ignore: output }
      properties.subnets.properties.privateEndpoints: { ignore: output }
      properties.subnets.properties.privateEndpointNetworkPolicies: { default: Disabled }
      properties.subnets.properties.privateLinkServiceNetworkPolicies: { default: Enabled }
      properties.virtualNetworkPeerings: *set
  subnet:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/virtualnetworks/{name}/subnets/{subnet}" }
    keys: { subnet: name }
    fields:
      properties: { show: true }
      properties.ipConfigurations: { ignore: output }
      properties.privateEndpoints: { ignore: output }
      properties.purpose: { ignore: output }
      properties.addressPrefixes: *set
      properties.serviceEndpoints: *set
      properties.privateEndpointNetworkPolicies: { default: Disabled }
      properties.privateLinkServiceNetworkPolicies: { default: Enabled }
  securityGroup:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/networksecuritygroups/{name}" }
    fields:
      properties: { show: true }
      properties.defaultSecurityRules: { ignore: output }
      properties.networkInterfaces: { ignore: output }
      properties.subnets: { ignore: output }
      properties.flushConnection: { never: force }
      properties.securityRules: *set
      properties.securityRules.id: { ignore: output }
      properties.securityRules.type: { ignore: output }
      "**.sourceAddressPrefixes": *set
      "**.destinationAddressPrefixes": *set
      "**.sourcePortRanges": *set
      "**.destinationPortRanges": *set
  routeTable:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/routetables/{name}" }
    fields:
      properties: { show: true }
      properties.subnets: { ignore: output }
      properties.routes: *set
      properties.routes.id: { ignore: output }
      properties.routes.type: { ignore: output }
  publicAddress:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/publicipaddresses/{name}" }
    fields:
      properties: { show: true }
      sku.tier: { default: Regional }
      properties.ipAddress: { ignore: output }
      properties.ipConfiguration: { ignore: output }
      properties.dnsSettings.fqdn: { ignore: output }
      properties.idleTimeoutInMinutes: *four
      properties.publicIPAddressVersion: { default: IPv4 }

  storageAccount:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.storage/storageaccounts/{name}" }
    fields:
      sku.tier: { ignore: output }
      properties: { default: {} }
      properties.creationTime: { ignore: output }
      properties.keyCreationTime: { ignore: output }
      properties.primaryEndpoints: { ignore: output }
      properties.primaryLocation: { ignore: output }
      properties.statusOfPrimary: { ignore: output }
      properties.privateEndpointConnections: { ignore: output }
