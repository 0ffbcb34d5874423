resources:
  log-group:
    keys: { log-group-name: logGroupName }
    fields:
      metricFilterCount: { ignore: output }
      storedBytes: { ignore: output }
      retentionInDays: { show: true }

operations:
  DescribeLogGroups:
    noise: [limit]
    filters: [logGroupNamePrefix, logGroupClass]
    pages: { token: [nextToken], next: [nextToken] }
    shows: [{ resource: log-group, each: logGroups }]
  PutRetentionPolicy:
    resource: log-group
    keys: &group { log-group-name: logGroupName }
    sets: { retentionInDays: {} }
  DeleteRetentionPolicy: { kind: action, resource: log-group, keys: *group }
