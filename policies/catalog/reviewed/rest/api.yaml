# What is assumed of an in-house API. A user's entry is laid over this.
root: "{host}"
# Headers that HTTP clients, tracers and proxies add by themselves.
noise: ["?accept", "?accept-charset", "?accept-language", "?cache-control", "?pragma", "?te", "?expect",
        "?keep-alive", "?transfer-encoding", "?sec-fetch-mode", "?via", "?forwarded", "?x-forwarded-for",
        "?idempotency-key", "?x-idempotency-key", "?request-id", "?x-correlation-id", "?x-trace-id",
        "?b3", "?x-b3-traceid", "?x-b3-spanid", "?x-b3-parentspanid", "?x-b3-sampled", "?sentry-trace",
        "?uber-trace-id", "?x-datadog-trace-id", "?x-datadog-parent-id", "?x-datadog-sampling-priority",
        "?x-datadog-tags"]
wire:
  # A PUT or PATCH to a path with one of these segments is sent for its side effect.
  side_effects: [lease, lock, heartbeat, keepalive, session, renew, touch, ping, pass, checkin, ttl,
                 restart, reboot, reload, refresh, rotate, reset, sync, trigger, deploy, redeploy,
                 run, start, stop, flush, purge, retry, action]
conventions:
  get:
    neutral: ["?if-none-match"]
  list:
    neutral: ["?if-none-match", "?limit", "?per_page", "?page_size", "?pageSize"]
    pages:
      token: ["?page", "?cursor", "?after", "?offset", "?page_token", "?pageToken"]
      next: [next, next_page, next_cursor, next_page_token, nextPageToken, links.next, has_more]
  put: { neutral: ["?x-http-method-override"] }
  patch: { neutral: ["?x-http-method-override"] }
resources:
  any:
    rest: { path: "/{+path}" }
    fields:
      # As tokens, these may be echoed in a write, but a new value for one is forwarded.
      id: &assigned { ignore: token }
      etag: *assigned
      created_at: *assigned
      createdAt: *assigned
      created_on: *assigned
      updated_at: *assigned
      updatedAt: *assigned
      modified_at: *assigned
      modifiedAt: *assigned
      modified_on: *assigned
      last_modified: *assigned
      lastModified: *assigned
      create_time: *assigned
      createTime: *assigned
      updated_on: *assigned
      update_time: *assigned
      updateTime: *assigned
      last_updated: *assigned
      lastUpdated: *assigned
      resource_version: *assigned
      resourceVersion: *assigned
      metadata.resourceVersion: *assigned
      "**.force": &force { never: force }
      "**.restart": *force
      "**.redeploy": *force
      "**.rotate": *force
      # A span that counts from each write.
      "**.expires_in": &lease { never: side_effect }
      "**.expiresIn": *lease
      "**.lease_duration": *lease
      "**.leaseDurationSeconds": *lease
      "**.image": { only_if: '@sha256:|:v?\d+\.\d+\.\d+' }
      "**.branch": &pointer { never: pointer }
      "**.source_url": *pointer
      "**.sourceUrl": *pointer
      "**.labels": { verbatim: true }
      "**.tags": { verbatim: true }
operations:
  # What is posted to a collection gets a new id each time, so only its name can tell people what it is.
  any.post: { facts: { name: name } }
