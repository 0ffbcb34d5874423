wire: { operations: sql }

resources:
  instances:
    tags: settings.userLabels
    fields:
      settings.settingsVersion: { ignore: token }
      # The model leaves these unmarked.
      connectionName: &output { ignore: output }
      currentDiskSize: *output
      diskEncryptionStatus: *output
      gceZone: *output
      ipAddresses: *output
      ipv6Address: *output
      outOfDiskReport: *output
      scheduledMaintenance: *output
      secondaryGceZone: *output
      selfLink: *output
      serverCaCert: *output
      serviceAccountEmailAddress: *output
      state: *output
      suspensionReason: *output

      name: { show: true }
      region: { show: true }
      maintenanceVersion: { show: true }
      settings.tier: { show: true }
      # A read has these even where nothing in them is set.
      settings.backupConfiguration: &settings { show: true, default: {} }
      settings.backupConfiguration.backupRetentionSettings: { default: {} }
      settings.backupConfiguration.backupRetentionSettings.retainedBackups: { default: 7 }
      settings.backupConfiguration.backupRetentionSettings.retentionUnit: { default: COUNT }
      settings.backupConfiguration.transactionLogRetentionDays: { default: 7 }
      settings.dataCacheConfig: *settings
      settings.insightsConfig: *settings
      settings.locationPreference: *settings
      settings.maintenanceWindow: *settings
      settings.ipConfiguration.serverCaMode: { default: GOOGLE_MANAGED_INTERNAL_CA }
      settings.ipConfiguration.sslMode: { default: ALLOW_UNENCRYPTED_AND_ENCRYPTED }
      settings.ipConfiguration.pscConfig.allowedConsumerProjects: { same: [set], show: true }
      settings.storageAutoResize: { default: true }
      settings.databaseFlags: { same: [set], key: [name] }
      settings.ipConfiguration.authorizedNetworks: { same: [set], key: [value], show: true }
      settings.ipConfiguration.privateNetwork: { same: [self_link], show: true }
      settings.activationPolicy: { default: ALWAYS }
      settings.availabilityType: { default: ZONAL }
      settings.connectorEnforcement: { default: NOT_REQUIRED }
      settings.dataDiskType: { default: PD_SSD }
      settings.pricingPlan: { default: PER_USE }
      settings.replicationType: { default: SYNCHRONOUS }
  instances.databases:
    fields:
      selfLink: *output
      instance: *output
      project: *output
      charset: { same: [case], show: true }
      collation: { same: [case], show: true }

operations:
  # A PUT replaces `settings`, but leaves the instance's other fields as they are.
  instances.update:
    sets: { "": { how: merge } }
    wide: true
