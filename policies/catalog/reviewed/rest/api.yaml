# What is assumed of an in-house API. A user's entry is laid over this.
root: "{host}"
noise: ["?accept", "?accept-language", "?cache-control", "?idempotency-key", "?x-correlation-id", "?te"]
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
      metadata.resourceVersion: *assigned
      "**.force": { never: force }
      "**.labels": { verbatim: true }
      "**.tags": { verbatim: true }
operations:
  # What is posted to a collection gets a new id each time, so only its name can tell people what it is.
  any.post: { facts: { name: name } }
