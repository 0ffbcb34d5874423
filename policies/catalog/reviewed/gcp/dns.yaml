resources:
  managedZones:
    fields:
      creationTime: &output { ignore: output }
      id: *output
      nameServers: *output
      dnsName: { same: [trailing_dot, case], show: true }
      privateVisibilityConfig.networks: { same: [set] }
      privateVisibilityConfig.networks.networkUrl: { same: [self_link], show: true }
      visibility: { default: public }
  policies:
    fields:
      id: *output
      networks: { same: [set] }
      networks.networkUrl: { same: [self_link], show: true }
  # `{rrset}` is a record set's name, and `{part}` its type.
  managedZones.rrsets.part:
    keys: { rrset: name, part: type }
    spelling: { rrset: [lowercase, no_trailing_dot], part: null }
    fields:
      name: { same: [trailing_dot, case], show: true }
      type: { show: true }
      # Not shown, since TXT records often hold tokens.
      rrdatas: { same: [set, trailing_dot] }
      signatureRrdatas: *output

operations:
  resourceRecordSets.list:
    shows: [{ resource: managedZones.rrsets.part, each: rrsets }]
    noise: ["?maxResults"]
    filters: ["?filter", "?name", "?type"]
    pages: { token: ["?pageToken"], next: [nextPageToken] }
  resourceRecordSets.create:
    resource: managedZones.rrsets.part
    keys: { rrset: name, part: type }
    sets: { "": "" }
  changes.create:
    kind: update
    resource: managedZones.rrsets.part
    each: changes
    keys: { rrset: record.name, part: record.type }
    require: { action: replace }
    neutral: [was, kind]
    sets: { record: "" }
    wire: { reshape: dns_change, answer: operation, operations: dns_change }
  changes.get:
    kind: poll
    wire: { operations: dns_change }
