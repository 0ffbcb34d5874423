extends: default          # or observe, production: the files in policies/, built in
mode: enforce
loops:
  confirmations: 2
  settle: 5s
  fresh_read: 60s
  linger: 60s
  ignored: flag           # or suppress
  unproven: slow          # or flag, or throttle
  probe: { first: 15m, max: 6h, max_if_ignored: 1h }
  pace: { min_period: 30s, max_delay: 20s }
  backoff: { after: 5m, max: 5m }
overrides:                # match on client, provider, account, service, operation, resource
  - match: { client: provider-aws-iam }
    mode: observe
limits:                   # the first match applies
  - match: { provider: aws, service: ec2, kind: read }   # providers: aws, gcp, azure, digitalocean, hetzner
    per: [account, region, operation]
    rate: 20/s
    burst: 100
    max_wait: 5s
guards:
  replacement: { action: hold, window: 1h, min_capacity: 80% }
  machine_deletes: { action: flag, max: 1, per: 10m }
  stalled_repair: { after: 10m }
protect: ["prod-*"]       # cluster names
