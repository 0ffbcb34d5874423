resources:
  web-acl:
    fields:
      Capacity: { ignore: output }
      # A rule's priority gives its order.
      Rules: { key: [Name], same: [set, zero] }
      "**.Version": &version { only_if: "^Version_", show: true }
      Rules.Statement.ManagedRuleGroupStatement.Version: *version
      TokenDomains: { same: [set, zero], show: true }
  rule-group:
    fields:
      Rules: { key: [Name], same: [set, zero] }
  ip-set:
    fields:
      Addresses: { same: [set, zero], show: true }
  regex-pattern-set:
    fields:
      RegularExpressionList: { same: [set, zero] }
  tags:
    id: tags/{tagged}
    tags: TagList
    fields:
      TagList: { key: [Key], same: [set], verbatim: true }

operations:
  ListTagsForResource:
    keys: { tagged: ResourceARN }
    noise: [Limit]
    shows: [{ resource: tags, at: TagInfoForResource, only: [TagList] }]
  TagResource:
    resource: tags
    keys: &tagged { resource-arn: null, tagged: ResourceARN }
    sets: { Tags: { to: TagList, how: merge } }
  UntagResource:
    resource: tags
    keys: *tagged
    sets: { TagKeys: { to: TagList, how: remove } }
