resources:
  record:
    id: hosted-zone/{hosted-zone-id}/{type}/{name}
    keys: { name: Name, type: RecordKind }
    spelling: { name: [lowercase, no_trailing_dot] }
    fields:
      RecordKind: { ignore: output }
      Name: { same: [case, trailing_dot], show: true }
      Type: { show: true }
      TTL: { show: true }
      Weight: { show: true }
      # A TXT record may prove ownership, so values are not shown.
      ResourceRecords: { same: [set, zero] }
      # A text ends in a quote, so only a host name can end in a dot.
      ResourceRecords.Value: { same: [trailing_dot] }
      AliasTarget: { show: true }
      AliasTarget.DNSName: { same: [case, trailing_dot] }
  zone:
    id: hosted-zone/{hosted-zone-id}
    fields:
      ResourceRecordSetCount: { ignore: output }
      Config.Comment: { same: [zero] }
  health-check:
    fields:
      HealthCheckVersion: { ignore: token }
  tags:
    id: tags/{type}/{id}
    tags: Tags
    fields:
      Tags: { key: [Key], same: [set], verbatim: true }

operations:
  ListResourceRecordSets:
    routes: ["GET /2013-04-01/hostedzone/{hosted-zone-id}/rrset"]
    keys: { name: "?record-name", type: "?record-kind" }
    noise: ["?maxitems"]
    pages: { token: ["?name", "?type", "?identifier"], next: [IsTruncated] }
    shows: [{ resource: record, each: ResourceRecordSets }]
    wire: { reshape: route53_records }
  ChangeResourceRecordSets:
    routes: ["POST /2013-04-01/hostedzone/{hosted-zone-id}/rrset"]
    resource: record
    each: Changes
    keys: { name: RecordName, type: RecordKind }
    noise: [Comment]
    require: { Action: UPSERT }
    sets: { ResourceRecordSet: "" }
    wire: { reshape: route53_changes, answer: route53_change }
  GetChange:
    kind: poll
    routes: ["GET /2013-04-01/change/{operation}"]
    wire: { answer: route53_change }

  GetHostedZone:
    routes: ["GET /2013-04-01/hostedzone/{hosted-zone-id}"]
    shows: [{ resource: zone, at: HostedZone }]
  UpdateHostedZoneComment:
    resource: zone
    sets:
      Comment: { to: Config.Comment, always: true }
    wire: { answer: last }
  UpdateHealthCheck:
    never: null
    tokens: [HealthCheckVersion]
    sets: { HealthCheckVersion: null }
  ListTagsForResource:
    routes: ["GET /2013-04-01/tags/{type}/{id}"]
    shows: [{ resource: tags, at: ResourceTagSet }]
  ChangeTagsForResource:
    routes: ["POST /2013-04-01/tags/{type}/{id}"]
    resource: tags
    sets:
      AddTags: { to: Tags, how: merge }
      RemoveTagKeys: { to: Tags, how: remove }
