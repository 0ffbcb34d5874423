resources:
  alarm:
    fields:
      # The query protocol has only text, and CloudWatch speaks JSON and CBOR too.
      "**": { same: [text] }
      EvaluationState: { ignore: output }
      StateReason: { ignore: output }
      StateReasonData: { ignore: output }
      StateValue: { ignore: output }
      StateUpdatedTimestamp: { ignore: output }
      AlarmActions: &actions { same: [set, zero], show: true }
      InsufficientDataActions: *actions
      OKActions: *actions
      Dimensions: { key: [Name], same: [set, zero] }
      Metrics: { same: [zero] }
      Threshold: { same: [text, quantity], show: true }
      ComparisonOperator: { show: true }
      DatapointsToAlarm: { show: true }
      EvaluationPeriods: { show: true }
      MetricName: { show: true }
      Namespace: { show: true }
      Period: { show: true }
      Statistic: { show: true }
      TreatMissingData: { default: missing, show: true }
      Unit: { show: true }
  dashboard:
    fields:
      DashboardBody: { same: [json] }

operations:
  DescribeAlarms:
    filters: [ActionPrefix, AlarmNamePrefix, AlarmTypes, StateValue]
    shows:
      - { resource: alarm, each: MetricAlarms }
      - { resource: alarm, each: CompositeAlarms }
  PutMetricAlarm:
    resets: true
    # An alarm that exists keeps its tags, whatever the request says.
    links: null
    neutral: [Tags]
    sets:
      ActionConfiguration: {}
      ActionsEnabled: {}
      AlarmActions: {}
      AlarmDescription: {}
      ComparisonOperator: {}
      DatapointsToAlarm: {}
      Dimensions: {}
      EvaluateLowSampleCountPercentile: {}
      EvaluationCriteria: {}
      EvaluationInterval: {}
      EvaluationPeriods: {}
      EvaluationWindow: {}
      ExtendedStatistic: {}
      InsufficientDataActions: {}
      MetricName: {}
      Metrics: {}
      Namespace: {}
      OKActions: {}
      Period: {}
      Statistic: {}
      Threshold: {}
      ThresholdMetricId: {}
      TreatMissingData: {}
      Unit: {}
      WarmUpConfiguration: {}
  PutCompositeAlarm: { neutral: [Tags] }
