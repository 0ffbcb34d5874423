resources:
  # A queue's URL ends in its name, whichever host it is written with.
  queue: &by-name
    spelling: { queue-url: [after_slash] }
  queue-tags: *by-name
  queue-attribute:
    <<: *by-name
    fields:
      Attributes.ApproximateNumberOfMessages: { ignore: output }
      Attributes.ApproximateNumberOfMessagesDelayed: { ignore: output }
      Attributes.ApproximateNumberOfMessagesNotVisible: { ignore: output }
      Attributes.LastModifiedTimestamp: { ignore: bookkeeping }
      Attributes.Policy: { same: [iam_policy, zero] }
      Attributes.RedriveAllowPolicy: { same: [json, zero] }
      Attributes.RedrivePolicy: { same: [json, zero] }
      Attributes.ContentBasedDeduplication: { same: [case], show: true }
      Attributes.DeduplicationScope: { show: true }
      Attributes.DelaySeconds: { show: true }
      Attributes.FifoThroughputLimit: { show: true }
      Attributes.KmsDataKeyReusePeriodSeconds: { show: true }
      Attributes.MaximumMessageSize: { show: true }
      Attributes.MessageRetentionPeriod: { show: true }
      Attributes.ReceiveMessageWaitTimeSeconds: { show: true }
      Attributes.VisibilityTimeout: { show: true }
      # Either kind of encryption turns the other off.
      Attributes.KmsMasterKeyId: { same: [zero], show: true, resets: true }
      Attributes.SqsManagedSseEnabled: { same: [case], show: true, resets: true }

operations:
  GetQueueAttributes:
    wire: { reshape: sqs_attributes }
  SetQueueAttributes:
    never: null
    sets: { Attributes: { how: merge } }
  ListQueueTags:
    wire: { reshape: sqs_tags }
  PurgeQueue: { data: true }
