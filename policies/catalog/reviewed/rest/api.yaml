# What is assumed of an in-house API. A user's entry is laid over this.
root: "{host}"
wire:
  # A PUT or PATCH to a path with one of these segments is sent for its side effect.
  side_effects: [restart, reboot, reload, refresh, rotate, reset, sync, trigger, deploy, redeploy,
                 run, start, stop, flush, purge, retry, action]
conventions:
  get:
    noise: ["?if-none-match"]
  list:
    noise: ["?if-none-match"]
    neutral: ["?limit", "?per_page", "?page_size", "?pageSize"]
    pages:
      token: ["?page", "?cursor", "?after", "?offset", "?page_token", "?pageToken"]
      next: [next, next_page, next_cursor, next_page_token, nextPageToken, links.next, has_more]
  create: { facts: { name: name } }
  put: { neutral: ["?x-http-method-override"] }
  patch: { neutral: ["?x-http-method-override"] }
resources:
  any:
    rest: { path: "/{+path}" }
    fields:
      id: &output { ignore: output }
      created_at: *output
      createdAt: *output
      created_on: *output
      create_time: *output
      createTime: *output
      # Other update times are recognised by their names and their values.
      updated_at: &token { ignore: token }
      updatedAt: *token
      metadata.generation: *token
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
