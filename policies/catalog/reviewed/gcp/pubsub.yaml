resources:
  topics:
    fields:
      satisfiesPzs: { ignore: output }
      kmsKeyName: { show: true }
      messageStoragePolicy.allowedPersistenceRegions: { same: [set], show: true }
  subscriptions:
    fields:
      topic: { show: true }
      deadLetterPolicy.deadLetterTopic: { show: true }
      deadLetterPolicy.maxDeliveryAttempts: { default: 5 }
      ackDeadlineSeconds: { default: 10 }
      messageRetentionDuration: { default: 604800s }
      # An empty one means never.
      expirationPolicy: { default: { ttl: 2678400s } }
      retryPolicy.minimumBackoff: { default: 10s }
      retryPolicy.maximumBackoff: { default: 600s }
      # A pull subscription has an empty one.
      pushConfig: { default: {} }
      pushConfig.attributes.x-goog-version: { default: v1, show: true }

operations:
  subscriptions.modifyPushConfig:
    kind: update
    sets: { pushConfig: { always: true } }
    wire: { answer: empty }
