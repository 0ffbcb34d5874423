# Used only where a policy intercepts `storage.googleapis.com`.
resources:
  b:
    fields:
      id: &output { ignore: output }
      selfLink: *output
      projectNumber: *output
      generation: *output
      location: { same: [case], show: true }
      storageClass: { same: [case], show: true }
      lifecycle.rule: { same: [set], show: true }
