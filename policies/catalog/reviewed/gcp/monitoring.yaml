resources:
  alertPolicies@v3:
    tags: userLabels
    fields:
      validity: { ignore: output }
      notificationChannels: { same: [set], show: true }
      enabled: { default: true }
  notificationChannels@v3:
    fields:
      # They hold tokens and passwords, which a read gives only in part.
      labels: { never: secret, show: false }
