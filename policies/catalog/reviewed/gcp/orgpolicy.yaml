resources:
  policies:
    fields:
      # A setting, whatever its name suggests.
      spec.reset: { never: null, show: true }
      dryRunSpec.reset: { never: null, show: true }
      spec.rules.values.allowedValues: &values { same: [set], show: true }
      spec.rules.values.deniedValues: *values
      dryRunSpec.rules.values.allowedValues: *values
      dryRunSpec.rules.values.deniedValues: *values

operations:
  policies.patch:
    # Its masks read `policy.spec`, and without one it overwrites the whole policy.
    wire: { mask_prefix: policy, default_mask: "*" }
