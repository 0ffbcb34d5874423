# Cloudflare's v4 API. This is laid over rest/api.yaml, which covers every other path.
conventions:
  list:
    neutral: ["?per_page", "?order", "?direction", "?match"]
    filters: ["?name", "?name.exact", "?type", "?content", "?proxied", "?status", "?account.id"]
resources:
  zone:
    rest: { path: "/client/v4/zones/{zone-id}", envelope: result, list: result }
    keys: { zone-id: id }
    fields:
      name: &shown { show: true }
      type: *shown
      # It counts down the seconds that are left.
      development_mode: &output { ignore: output }
      meta: *output
      permissions: *output
      vanity_name_servers: &set { same: [set, empty], show: true }
  setting:
    rest: { path: "/client/v4/zones/{zone-id}/settings/{setting}", envelope: result, list: result }
    keys: { setting: id }
    fields:
      value: *shown
      editable: *output
      time_remaining: *output
  developmentMode:
    rest: { path: "/client/v4/zones/{zone-id}/settings/development_mode", envelope: result }
  record:
    rest: { path: "/client/v4/zones/{zone-id}/dns_records/{record}", envelope: result, list: result }
    keys: { record: id }
    fields:
      name: { same: [case, trailing_dot], show: true }
      type: *shown
      # A TXT record may prove ownership, and a dot at its end is a part of it.
      content: { same: [case, trailing_dot], show: true, when: { type: [A, AAAA, CNAME, MX, NS, PTR] } }
      # 1 means automatic.
      ttl: { default: 1, show: true }
      proxied: &off { default: false }
      comment: { same: [empty] }
      tags: { same: [set, empty] }
      settings: { default: {} }
      settings.flatten_cname: *off
      settings.ipv4_only: *off
      settings.ipv6_only: *off
      modified_on: &token { ignore: token }
      comment_modified_on: *token
      tags_modified_on: *token
      locked: *output
      meta: *output
      proxiable: *output
      zone_id: *output
      zone_name: *output
  ruleset:
    rest: { path: "/client/v4/zones/{zone-id}/rulesets/{ruleset}", envelope: result, list: result }
    fields:
      version: *token
      rules.version: *token
      rules.last_updated: *token
      rules.action: *shown
operations:
  # Each update makes a new version.
  ruleset.put: { revises: version }
  # Turning it on starts its three hours anew.
  developmentMode.patch: { renews: true }
