# GKE takes an enum in any case, and answers in capitals.
resources:
  cluster:
    fields:
      <<: &shared
        "**.confidentialInstanceType": &enum { same: [case], show: true }
        "**.datapathProvider": *enum
        "**.mode": *enum
        "**.strategy": *enum
        "**.totalEgressBandwidthTier": *enum
        "**.variant": *enum
      "**.autopilotGeneralProfile": *enum
      "**.autoscalingProfile": *enum
      "**.channel": *enum
      "**.clusterDns": *enum
      "**.clusterDnsScope": *enum
      "**.desiredTier": *enum
      "**.enableComponents": *enum
      "**.evaluationMode": *enum
      "**.eventType": *enum
      "**.hpaProfile": *enum
      "**.inTransitEncryptionConfig": *enum
      "**.loadBalancerType": *enum
      "**.patchMode": *enum
      "**.privateIpv6GoogleAccess": *enum
      "**.provider": *enum
      "**.relayMode": *enum
      "**.stackType": *enum
      "**.vulnerabilityMode": *enum
      releaseChannel.channel: { default: UNSPECIFIED }
  nodePool:
    fields:
      <<: *shared
      "**.architectureTaintBehavior": *enum
      "**.cgroupMode": *enum
      "**.effect": *enum
      "**.gpuDriverVersion": *enum
      "**.gpuSharingStrategy": *enum
      "**.locationPolicy": *enum
      "**.osVersion": *enum
      "**.transparentHugepageDefrag": *enum
      "**.transparentHugepageEnabled": *enum
