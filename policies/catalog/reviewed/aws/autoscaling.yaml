resources:
  auto-scaling-group:
    children: [{ resource: tag, each: Tags }]
    # Only a group that is being deleted has a status.
    health: { at: Status, settled: [], failed: [], optional: true }
    fields:
      Instances: { ignore: output }
      WarmPoolSize: { ignore: output }
      PredictedCapacity: { ignore: output }
      HealthCheckType: { show: true }
      VPCZoneIdentifier: { show: true }
      TerminationPolicies: { show: true }
      LaunchTemplate.LaunchTemplateId: { show: true }
      LaunchTemplate.LaunchTemplateName: { show: true }
      LaunchTemplate.Version: &numbered { only_if: '^\d+$', show: true }
      MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification.Version: *numbered
      "**.Version": { only_if: '^\d+$' }
  tag:
    id: auto-scaling-group/{auto-scaling-group-name}/tag/{key}
    keys: { key: Key }
    fields:
      Value: { same: [zero], verbatim: true }
      PropagateAtLaunch: { show: true }
  policy:
    id: auto-scaling-group/{auto-scaling-group-name}/policy/{policy-name}
    keys: { auto-scaling-group-name: AutoScalingGroupName }
    fields:
      # Each write makes the policy's alarms anew.
      Alarms: { ignore: bookkeeping }

operations:
  UpdateAutoScalingGroup:
    # A request names a template by its id or by its name, and a read gives both.
    sets:
      LaunchTemplate: { how: merge }
  SetDesiredCapacity:
    neutral: [HonorCooldown]
  CreateOrUpdateTags:
    kind: update
    resource: tag
    each: Tags
    keys: &tag { auto-scaling-group-name: ResourceId, key: Key }
    neutral: [ResourceType]
    sets:
      Value: { always: true }
      PropagateAtLaunch: {}
  DeleteTags: { resource: tag, each: Tags, keys: *tag }
  DescribePolicies: &policy
    keys: { auto-scaling-group-name: AutoScalingGroupName }
  PutScalingPolicy:
    <<: *policy
    sets: { AutoScalingGroupName: null }
  # Its name may be an ARN, so it touches the whole group.
  DeletePolicy: { resource: auto-scaling-group, links: null, keys: { auto-scaling-group-name: AutoScalingGroupName } }
  ExecutePolicy: { resource: auto-scaling-group, links: null, keys: { auto-scaling-group-name: AutoScalingGroupName } }
  PutLifecycleHook: { never: null }
  RecordLifecycleActionHeartbeat: { data: true }
  # It names only the instance, and lowers its group's capacity.
  TerminateInstanceInAutoScalingGroup: { resource: null, links: null }
