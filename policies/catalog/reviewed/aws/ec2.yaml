wire:
  # The resource for each prefix of an id.
  types:
    acl: network-acl
    ami: image
    cagw: carrier-gateway
    cgw: customer-gateway
    cr: capacity-reservation
    cvpn-endpoint: client-vpn-endpoint
    dopt: dhcp-options
    eigw: egress-only-internet-gateway
    eipalloc: address
    eni: network-interface
    fl: flow-log
    h: host
    i: instance
    igw: internet-gateway
    key: key-pair
    lt: launch-template
    nat: nat-gateway
    pcx: vpc-peering-connection
    rtb: route-table
    sg: security-group
    snap: snapshot
    tgw: transit-gateway
    tgw-rtb: transit-gateway-route-table
    vgw: vpn-gateway
    vol: volume
    vpce: vpc-endpoint
    vpn: vpn-connection

resources:
  # Any resource, as far as its tags go. Its id is that of the resource's own entry.
  tagged:
    id: "{type}/{id}"
    tags: tagSet
    fields: &tags
      tagSet: { key: [key], same: [set], verbatim: true }
  address: { id: "address/{allocation-id}", keys: { allocation-id: allocationId }, fields: *tags }
  dhcp-options: { id: "dhcp-options/{dhcp-options-id}", keys: { dhcp-options-id: dhcpOptionsId }, fields: *tags }
  instance:
    role: machine
    health: { at: instanceState.name, settled: [running, stopped], optional: true }
  instance-attribute:
    fields:
      instanceType.value: { show: true }
      instanceInitiatedShutdownBehavior.value: { show: true }
      groupIds: { same: [set], show: true }
      requestId: { ignore: output }
  network-interface-attribute:
    id: network-interface/{network-interface-id}/attribute/{attribute}
    fields:
      groupIds: { same: [set], show: true }
      requestId: { ignore: output }
  vpc-attribute:
    id: vpc/{vpc-id}/attribute/{attribute}
    fields:
      "*.value": { show: true }
      requestId: { ignore: output }
  subnet:
    fields:
      availableIpAddressCount: { ignore: output }
      assignIpv6AddressOnCreation: { show: true }
      enableDns64: { show: true }
      mapPublicIpOnLaunch: { show: true }
      privateDnsNameOptionsOnLaunch: { show: true }
  security-group:
    fields:
      ipPermissions: &rules { key: [ipProtocol, fromPort, toPort, peer], same: [set, zero] }
      ipPermissionsEgress: *rules
  launch-template:
    fields:
      latestVersionNumber: { show: true }
      defaultVersionNumber: { only_if: '^\d+$', show: true }
      LaunchTemplateData.ImageId: { show: true }
      LaunchTemplateData.InstanceType: { show: true }
      LaunchTemplateData.UserData: { never: secret }

operations:
  CreateTags:
    <<: &tagging
      kind: update
      resource: tagged
      each: ResourceId
      keys: { id: id, type: collection, "*type": type }
      wire: { reshape: ec2_tags }
    sets:
      Tag: { to: tagSet, how: merge }
  DeleteTags:
    <<: *tagging
    sets:
      Tag: { to: tagSet, how: remove }
  DescribeTags:
    keys: { id: Resource.id, type: Resource.collection, "*type": Resource.type }
    noise: [MaxResults]
    filters: [Filter]
    pages: { token: [NextToken], next: [nextToken] }
    shows:
      - { resource: tagged, each: resources, keys: { id: id, type: collection, "*type": type }, only: [tagSet] }
    wire: { reshape: ec2_tag_list }
  DescribeAddresses:
    keys: { allocation-id: AllocationId }
    filters: [Filter, PublicIp]
    shows: [{ resource: address, each: addressesSet }]
  DescribeDhcpOptions:
    keys: { dhcp-options-id: DhcpOptionsId }
    noise: [MaxResults]
    filters: [Filter]
    pages: { token: [NextToken], next: [nextToken] }
    shows: [{ resource: dhcp-options, each: dhcpOptionsSet }]

  ModifyInstanceAttribute:
    hazards: { UserData: secret }
    sets: { GroupId: groupIds }
    wire: { reshape: ec2_attribute }
  DescribeInstanceAttribute:
    wire: &groups { gather: { groupIds: groupSet.groupId } }
  ModifyNetworkInterfaceAttribute:
    keys: { attribute: Attribute }
    sets: { SecurityGroupId: groupIds }
    wire: { reshape: ec2_attribute }
  DescribeNetworkInterfaceAttribute:
    keys: { attribute: Attribute }
    wire: *groups
  ModifyVpcAttribute:
    resource: vpc-attribute
    keys: { attribute: Attribute }
    sets:
      EnableDnsHostnames.Value: enableDnsHostnames.value
      EnableDnsSupport.Value: enableDnsSupport.value
      EnableNetworkAddressUsageMetrics.Value: enableNetworkAddressUsageMetrics.value
    wire: { reshape: ec2_attribute }
  DescribeVpcAttribute:
    keys: { vpc-id: VpcId, attribute: Attribute }
    shows: [{ resource: vpc-attribute }]
  ModifySubnetAttribute:
    resets: false
    sets:
      AssignIpv6AddressOnCreation.Value: assignIpv6AddressOnCreation
      EnableDns64.Value: enableDns64
      MapCustomerOwnedIpOnLaunch.Value: mapCustomerOwnedIpOnLaunch
      MapPublicIpOnLaunch.Value: mapPublicIpOnLaunch
      PrivateDnsHostnameTypeOnLaunch: privateDnsNameOptionsOnLaunch.hostnameType
      EnableResourceNameDnsARecordOnLaunch.Value: privateDnsNameOptionsOnLaunch.enableResourceNameDnsARecord
      EnableResourceNameDnsAAAARecordOnLaunch.Value: privateDnsNameOptionsOnLaunch.enableResourceNameDnsAAAARecord
  ModifyInstanceMetadataOptions: { resets: false }

  # Adding a rule that is there, like removing one that is not, is an error that the client must hear.
  AuthorizeSecurityGroupIngress:
    <<: &rule-change { kind: update, never: not_declarative, wire: { reshape: ec2_rules } }
    sets: { IpPermissions: { to: ipPermissions, how: merge } }
  RevokeSecurityGroupIngress:
    <<: *rule-change
    sets: { IpPermissions: { to: ipPermissions, how: remove } }
  AuthorizeSecurityGroupEgress:
    <<: *rule-change
    sets: { IpPermissions: { to: ipPermissionsEgress, how: merge } }
  RevokeSecurityGroupEgress:
    <<: *rule-change
    sets: { IpPermissions: { to: ipPermissionsEgress, how: remove } }
  DescribeSecurityGroups:
    filters: [Filter, GroupName]
    wire: { reshape: ec2_groups }

  DescribeLaunchTemplates:
    filters: [Filter, LaunchTemplateName]
  # A template that is named, not given by id, is another resource here. That is enough to see
  # its versions pile up.
  CreateLaunchTemplateVersion:
    resource: launch-template
    keys: { launch-template-id: [LaunchTemplateId, LaunchTemplateName] }
    links: null
    revises: latestVersionNumber
    sets: { LaunchTemplateData: {} }
    neutral: [SourceVersion, VersionDescription]
  ModifyLaunchTemplate:
    sets: { SetDefaultVersion: defaultVersionNumber }
