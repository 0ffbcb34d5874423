resources:
  load-balancer:
    health: { at: State.Code, settled: [active], failed: [failed], optional: true }
    fields:
      SecurityGroups: { show: true }
      SubnetIds: { same: [set], show: true }
      AvailabilityZones: { same: [set] }
  target-group:
    fields:
      # `HealthCheckPath` is not shown, as its query may hold a token.
      HealthCheckPort: { show: true }
      Matcher: { show: true }
  load-balancer-attribute: &attributes
    fields:
      Attributes: { key: [Key], same: [set], show: true }
  listener-attribute: *attributes
  target-group-attribute: *attributes
  listener:
    fields:
      DefaultActions.ForwardConfig.TargetGroups.Weight: &weight { default: "1" }
      DefaultActions.ForwardConfig.TargetGroupStickinessConfig: &stickiness { default: { Enabled: "false" } }
  rule:
    fields:
      Actions.ForwardConfig.TargetGroups.Weight: *weight
      Actions.ForwardConfig.TargetGroupStickinessConfig: *stickiness
      Conditions: { same: [set] }
      Priority: { show: true }
  # An ARN ends in an id that is never used again, so no delete needs to reach these.
  tags:
    id: tags/{tagged}
    keys: { tagged: ResourceArn }
    tags: Tags
    fields:
      Tags: { key: [Key], same: [set], verbatim: true }

operations:
  ModifyLoadBalancerAttributes: &merge
    sets: { Attributes: { how: merge } }
  ModifyListenerAttributes: *merge
  ModifyTargetGroupAttributes: *merge
  ModifyTargetGroup: { resets: false }
  DescribeLoadBalancers:
    filters: [Names]
    wire: { gather: { LoadBalancers.SubnetIds: AvailabilityZones.SubnetId } }
  DescribeTargetGroups: { filters: [LoadBalancerArn, Names] }
  DescribeListeners: { filters: [LoadBalancerArn], wire: &forms { reshape: elb_forms } }
  DescribeRules: { filters: [ListenerArn], wire: *forms }
  CreateListener: { wire: *forms }
  CreateRule: { wire: *forms }
  ModifyListener: { wire: *forms }
  ModifyRule: { wire: *forms }
  SetSecurityGroups: { resets: false }
  SetSubnets: { resets: false, sets: { Subnets: SubnetIds } }
  SetRulePriorities:
    resource: rule
    each: RulePriorities
    keys: { rule-arn: RuleArn }
    sets: { Priority: {} }
    wire: { answer: last }
  DescribeTags:
    keys: &tagged { tagged: ResourceArns }
    shows: [{ resource: tags, each: TagDescriptions }]
  AddTags:
    kind: update
    resource: tags
    keys: *tagged
    sets: { Tags: { how: merge } }
  RemoveTags:
    kind: update
    resource: tags
    keys: *tagged
    sets: { TagKeys: { to: Tags, how: remove } }
