resources:
  roles:
    fields:
      includedPermissions: { same: [set], show: true }
      stage: { default: ALPHA }
