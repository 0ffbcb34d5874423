# Networks. A parent's read shows its children, and a child's entry takes the parent's `**` rules.
resources:
  network:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/{type}/{name}" }
    fields:
      "**": { same: [empty] }
      # Only these switches are known to be off when they are left out.
      "**.enableFloatingIP": &off { default: false }
      "**.enableTcpReset": *off
      "**.disableOutboundSnat": *off
      "**.allowBackendPortConflict": *off
      "**.enableDdosProtection": *off
      "**.enableVmProtection": *off
      "**.disableBgpRoutePropagation": *off
      "**.enableIPForwarding": *off
      "**.enableAcceleratedNetworking": *off
      "**.disableTcpStateTracking": *off
      "**.allowGatewayTransit": *off
      "**.allowForwardedTraffic": *off
      "**.useRemoteGateways": *off
      "**.protocol": &enum { same: [case], show: true }
      "**.flowLogs": { ignore: output }
      "**.sslCertificates": { never: secret }
      "**.privateIPAllocationMethod": { default: Dynamic, same: [case] }
      "**.privateIPAddressVersion": { default: IPv4 }

  loadBalancer:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/loadbalancers/{name}" }
    children: [{ resource: backendPool, each: properties.backendAddressPools }]
    fields:
      properties: &shown { show: true }
      sku.tier: &regional { default: Regional }
      "**.type": { ignore: output }
      "**.backendIPConfiguration": { ignore: output }
      "**.backendIPConfigurations": { ignore: output }
      "**.inboundNatRulesPortMapping": { ignore: output }
      "**.networkInterfaceIPConfiguration": { ignore: output }
      "**.outboundRule": { ignore: output }
      "**.idleTimeoutInMinutes": &four { default: 4 }
      "**.loadBalancerBackendAddresses": &set { same: [set], show: true }
      properties.frontendIPConfigurations: *set
      properties.frontendIPConfigurations.id: { ignore: output }
      properties.frontendIPConfigurations.zones: *set
      properties.frontendIPConfigurations.properties.loadBalancingRules: { ignore: output }
      properties.frontendIPConfigurations.properties.inboundNatPools: { ignore: output }
      properties.frontendIPConfigurations.properties.inboundNatRules: { ignore: output }
      properties.frontendIPConfigurations.properties.outboundRules: { ignore: output }
      properties.backendAddressPools: *set
      properties.backendAddressPools.id: { ignore: output }
      properties.backendAddressPools.properties: &empty { default: {} }
      properties.backendAddressPools.properties.loadBalancingRules: { ignore: output }
      properties.backendAddressPools.properties.inboundNatRules: { ignore: output }
      properties.backendAddressPools.properties.outboundRules: { ignore: output }
      properties.backendAddressPools.properties.loadBalancerBackendAddresses.id: { ignore: output }
      properties.probes: *set
      properties.probes.id: { ignore: output }
      properties.probes.properties.loadBalancingRules: { ignore: output }
      properties.probes.properties.intervalInSeconds: { default: 15 }
      properties.probes.properties.probeThreshold: { default: 1 }
      properties.loadBalancingRules: *set
      properties.loadBalancingRules.id: { ignore: output }
      properties.loadBalancingRules.properties.loadDistribution: { default: Default, same: [case] }
      properties.inboundNatPools: *set
      properties.inboundNatPools.id: { ignore: output }
      properties.inboundNatRules: *set
      properties.inboundNatRules.id: { ignore: output }
      properties.outboundRules: *set
      properties.outboundRules.id: { ignore: output }
  backendPool:
    like: loadBalancer
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/loadbalancers/{name}/backendaddresspools/{pool}" }
    keys: { pool: name }
    children: []
    fields:
      properties.loadBalancingRules: { ignore: output }
      properties.inboundNatRules: { ignore: output }
      properties.outboundRules: { ignore: output }
      properties.loadBalancerBackendAddresses.id: { ignore: output }

  virtualNetwork:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/virtualnetworks/{name}" }
    children: [{ resource: subnet, each: properties.subnets }]
    fields:
      properties: *shown
      properties.dhcpOptions: *empty
      properties.privateEndpointVNetPolicies: &disabled { default: Disabled }
      properties.subnets: *set
      properties.subnets.id: { ignore: output }
      properties.subnets.properties.delegations.id: { ignore: output }
      properties.virtualNetworkPeerings: *set
      "**.type": { ignore: output }
      "**.actions": { ignore: output }
      "**.allocatedAddressPrefixes": { ignore: output }
      "**.ipConfigurationProfiles": { ignore: output }
      "**.ipConfigurations": { ignore: output }
      "**.privateEndpoints": { ignore: output }
      "**.purpose": { ignore: output }
      "**.resourceNavigationLinks": { ignore: output }
      "**.serviceAssociationLinks": { ignore: output }
      "**.addressPrefixes": *set
      "**.delegations": *set
      "**.locations": *set
      "**.serviceEndpoints": *set
      "**.privateEndpointNetworkPolicies": *disabled
      "**.privateLinkServiceNetworkPolicies": { default: Enabled }
  subnet:
    like: virtualNetwork
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/virtualnetworks/{name}/subnets/{subnet}" }
    keys: { subnet: name }
    children: []
    fields: { properties.delegations.id: { ignore: output } }

  securityGroup:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/networksecuritygroups/{name}" }
    children: [{ resource: securityRule, each: properties.securityRules }]
    fields:
      properties: *shown
      properties.defaultSecurityRules: { ignore: output }
      properties.networkInterfaces: { ignore: output }
      properties.subnets: { ignore: output }
      properties.flushConnection: { never: force }
      properties.securityRules: *set
      properties.securityRules.id: { ignore: output }
      "**.type": { ignore: output }
      "**.access": *enum
      "**.direction": *enum
      "**.sourceAddressPrefixes": *set
      "**.destinationAddressPrefixes": *set
      "**.sourcePortRanges": *set
      "**.destinationPortRanges": *set
      "**.sourceApplicationSecurityGroups": *set
      "**.destinationApplicationSecurityGroups": *set
  securityRule:
    like: securityGroup
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/networksecuritygroups/{name}/securityrules/{rule}" }
    keys: { rule: name }
    children: []

  routeTable:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/routetables/{name}" }
    children: [{ resource: route, each: properties.routes }]
    fields:
      properties: *shown
      properties.subnets: { ignore: output }
      properties.routes: *set
      properties.routes.id: { ignore: output }
      "**.type": { ignore: output }
      "**.hasBgpOverride": { ignore: output }
      "**.nextHopType": *enum
  route:
    like: routeTable
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/routetables/{name}/routes/{route}" }
    keys: { route: name }
    children: []

  publicAddress:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/publicipaddresses/{name}" }
    fields:
      properties: *shown
      sku.tier: *regional
      # Azure fills it in. A write may echo it, and another value is forwarded.
      properties.ipAddress: { ignore: output }
      properties.ipConfiguration: { ignore: output }
      properties.dnsSettings.fqdn: { ignore: output }
      properties.ddosSettings: { default: { protectionMode: VirtualNetworkInherited } }
      properties.idleTimeoutInMinutes: *four
      properties.ipTags: *set
      properties.publicIPAddressVersion: { default: IPv4 }
      properties.publicIPAllocationMethod: *enum
  natGateway:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/natgateways/{name}" }
    fields:
      properties: *shown
      sku.tier: *regional
      properties.subnets: { ignore: output }
      properties.idleTimeoutInMinutes: *four
      properties.publicIpAddresses: *set
      properties.publicIpPrefixes: *set
  networkInterface:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/networkinterfaces/{name}" }
    fields:
      kind: { default: Regular }
      properties: *shown
      properties.defaultOutboundConnectivityEnabled: { ignore: output }
      properties.hostedWorkloads: { ignore: output }
      properties.macAddress: { ignore: output }
      properties.primary: { ignore: output }
      properties.tapConfigurations: { ignore: output }
      properties.virtualMachine: { ignore: output }
      properties.vnetEncryptionSupported: { ignore: output }
      properties.dnsSettings: *empty
      properties.dnsSettings.appliedDnsServers: { ignore: output }
      properties.dnsSettings.internalDomainNameSuffix: { ignore: output }
      properties.dnsSettings.internalFqdn: { ignore: output }
      properties.ipConfigurations.id: { ignore: output }
      properties.ipConfigurations.type: { ignore: output }
      properties.nicType: { default: Standard }
      "**.applicationSecurityGroups": *set
      "**.loadBalancerBackendAddressPools": *set

  recordSet:
    like: network
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/dnszones/{name}/{type2}/{record}" }
    keys: { type2: type, record: name }
    spelling: { type2: [after_slash] }
    fields:
      properties.fqdn: { ignore: output }
      properties.isAutoRegistered: { ignore: output }
      properties.metadata: { verbatim: true, whole: true, default: {} }
      properties.targetResource: *empty
      properties.trafficManagementProfile: *empty
      properties.TTL: *shown
      properties.ARecords: *set
      properties.AAAARecords: *set
      properties.MXRecords: *set
      properties.TXTRecords: &unshown_set { same: [set] }
      properties.CNAMERecord.cname: &host { same: [trailing_dot, case], show: true }
      properties.MXRecords.exchange: *host
      properties.SRVRecords.target: *host
  privateRecordSet:
    like: recordSet
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/privatednszones/{name}/{type2}/{record}" }
    fields:
      properties.ttl: *shown
      properties.aRecords: *set
      properties.aaaaRecords: *set
      properties.txtRecords: *unshown_set
      properties.cnameRecord.cname: *host

operations:
  # A zone's records of every type.
  recordSet.list:
    routes:
      - GET /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/dnszones/{name}/{type2}
      - GET /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/dnszones/{name}/all
      - GET /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/dnszones/{name}/recordsets
  privateRecordSet.list:
    routes:
      - GET /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/privatednszones/{name}/{type2}
      - GET /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.network/privatednszones/{name}/all
