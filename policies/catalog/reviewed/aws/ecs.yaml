wire:
  defaults: { cluster: default }

resources:
  service:
    id: cluster/{cluster}/service/{service}
    keys: { service: serviceName }
    spelling: { cluster: [after_slash], service: [after_slash] }
    health: { at: status, settled: [ACTIVE], optional: true }
    fields:
      createdAt: { ignore: output }
      events: { ignore: output }
      pendingCount: { ignore: output }
      runningCount: { ignore: output }
      # A deployment's id stays in the digest, so a write that starts one is never proven.
      deployments.pendingCount: { ignore: output }
      deployments.runningCount: { ignore: output }
      deployments.updatedAt: { ignore: bookkeeping }
      desiredCount: { show: true }
      enableECSManagedTags: { show: true }
      enableExecuteCommand: { show: true }
      healthCheckGracePeriodSeconds: { show: true }
      propagateTags: { show: true }
      # A family without a revision is its newest one.
      taskDefinition: { only_if: ':\d+$', show: true }
      platformVersion: { only_if: '^\d+\.\d+\.\d+$', show: true }
      networkConfiguration.awsvpcConfiguration.securityGroups: { same: [set], show: true }
      networkConfiguration.awsvpcConfiguration.subnets: { same: [set], show: true }

operations:
  DescribeServices:
    keys: { cluster: cluster, service: services }
    neutral: [include]
    shows: [{ resource: service, each: services }]
  UpdateService:
    resource: service
    keys: &service { cluster: cluster, service: service }
    hazards: { forceNewDeployment: force }
    sets:
      capacityProviderStrategy: {}
      deploymentConfiguration: { how: merge }
      desiredCount: {}
      enableECSManagedTags: {}
      enableExecuteCommand: {}
      healthCheckGracePeriodSeconds: {}
      loadBalancers: {}
      networkConfiguration: {}
      placementConstraints: {}
      placementStrategy: {}
      platformVersion: {}
      propagateTags: {}
      serviceRegistries: {}
      taskDefinition: {}
    wire: { answer: last }
  CreateService:
    resource: service
    keys: { cluster: cluster, service: serviceName }
