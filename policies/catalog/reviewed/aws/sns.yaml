resources:
  topic-attribute:
    fields:
      Attributes: { verbatim: true }
      Attributes.EffectiveDeliveryPolicy: { ignore: output }
      Attributes.SubscriptionsConfirmed: { ignore: output }
      Attributes.SubscriptionsDeleted: { ignore: output }
      Attributes.SubscriptionsPending: { ignore: output }
      Attributes.ArchivePolicy: { same: [json, zero] }
      Attributes.DeliveryPolicy: { same: [json, zero] }
      Attributes.Policy: { same: [iam_policy] }
      Attributes.DisplayName: { same: [zero] }
      Attributes.KmsMasterKeyId: { same: [zero], show: true }
      Attributes.ContentBasedDeduplication: { same: [case], show: true }
      Attributes.SignatureVersion: { show: true }
      Attributes.TracingConfig: { show: true }
  subscription-attribute:
    fields:
      Attributes: { verbatim: true }
      Attributes.EffectiveDeliveryPolicy: { ignore: output }
      Attributes.ReplayStatus: { ignore: output }
      Attributes.DeliveryPolicy: { same: [json, zero] }
      Attributes.FilterPolicy: { same: [json, zero] }
      Attributes.RedrivePolicy: { same: [json, zero] }
      Attributes.FilterPolicyScope: { show: true }
      Attributes.RawMessageDelivery: { same: [case], show: true }
      # Setting it starts a replay.
      Attributes.ReplayPolicy: { never: side_effect }
  platform-application-attribute:
    fields:
      Attributes.PlatformCredential: { never: secret }
      Attributes.PlatformPrincipal: { never: secret }

operations:
  SetTopicAttributes: &one-attribute
    never: null
    sets: { Attributes: { how: merge } }
    wire: { reshape: sns_attribute }
  SetSubscriptionAttributes: *one-attribute
  SetEndpointAttributes: &some-attributes
    sets: { Attributes: { how: merge } }
  SetPlatformApplicationAttributes: *some-attributes
