# The defaults. Every other policy is laid over this one; docs/policy.md explains each key.
mode: enforce

loops:
  confirmations: 2
  settle: 5s
  fresh_read: 60s
  linger: 60s
  ignored: flag
  unproven: slow
  probe: { first: 15m, max: 6h, max_if_ignored: 1h }
  pace: { min_period: 30s, max_delay: 20s }
  backoff: { after: 5m, max: 5m }

overrides: []

limits: []
quotas: { enforce: when_throttled, custom: [] }
queue: { max_wait: 5s, max_calls: 10000 }
storms:
  after: 1m
  quota_share: 50%
  rate: 50/s
  token_rate: 2/s
  steady: { rate: 30/m, after: 10m }

guards:
  replacement: { action: hold, window: 1h, min_capacity: 80% }
  undrained_delete: { action: flag }
  machine_deletes: { action: flag, max: 1, per: 10m }
  rollouts: { action: flag, max: 1 }
  admission: { action: hold }
  protected_delete: { action: hold }
  mass_deletes: { action: flag, max: 50, per: 10m }
  stalled_repair: { after: 10m }
protect: []

hosts: { intercept: [], tunnel: [] }
catalog: []
access: {}
notify: {}
teams: { tags: [team, owner] }
