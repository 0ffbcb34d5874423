# GitHub's REST API. This is laid over rest/api.yaml, which covers every other path.
# The names of owners and repositories ignore case.
fold_case: true
conventions:
  # Each update leaves alone the members that it does not have.
  put: { sets: { "": { how: merge } } }
resources:
  repository:
    rest: { path: "/repos/{owner}/{repo}" }
    fields:
      "**": { same: [empty] }
      # Each read of a private repository has a new one.
      temp_clone_token: { ignore: token }
      pushed_at: &output { ignore: output }
      size: *output
      language: *output
      license: *output
      owner: *output
      organization: *output
      parent: *output
      source: *output
      template_repository: *output
      permissions: *output
      forks: *output
      forks_count: *output
      network_count: *output
      open_issues: *output
      open_issues_count: *output
      stargazers_count: *output
      subscribers_count: *output
      watchers: *output
      watchers_count: *output
      name: &shown { show: true }
      visibility: *shown
      default_branch: *shown
      squash_merge_commit_title: *shown
      squash_merge_commit_message: *shown
      merge_commit_title: *shown
      merge_commit_message: *shown
      security_and_analysis: *shown
      topics: &names { same: [set, case, empty], show: true }
  topics:
    rest: { path: "/repos/{owner}/{repo}/topics" }
    fields: { names: *names }
  label:
    rest: { path: "/repos/{owner}/{repo}/labels/{label}" }
    keys: { label: name }
    fields:
      name: *shown
      color: { same: [case], show: true }
      description: &optional { same: [empty] }
  ruleset:
    rest: { path: "/repos/{owner}/{repo}/rulesets/{ruleset}" }
    fields: &ruleset
      "": *shown
      "**": *optional
      current_user_can_bypass: *output
      source: *output
      source_type: *output
      rules: { key: [type], same: [set] }
      bypass_actors: { same: [set] }
  organizationRuleset:
    rest: { path: "/orgs/{org}/rulesets/{ruleset}" }
    fields: *ruleset
  team:
    rest: { path: "/orgs/{org}/teams/{team}" }
    fields:
      description: *optional
      name: *shown
      privacy: *shown
      permission: *shown
      notification_setting: *shown
      members_count: *output
      repos_count: *output
      organization: *output
  teamMembership: &membership
    rest: { path: "/orgs/{org}/teams/{team}/memberships/{user}" }
    # The same request invites a pending member again.
    health: { at: state, settled: [active] }
    fields: { role: *shown }
  membership:
    <<: *membership
    rest: { path: "/orgs/{org}/memberships/{user}" }
  hook:
    rest: { path: "/repos/{owner}/{repo}/hooks/{hook}" }
    keys: { hook: id }
    fields:
      events: *names
      last_response: *output
      config: { whole: true }
      config.insecure_ssl: { same: [text], show: true }
      config.content_type: *shown
  secret:
    rest: { path: "/repos/{owner}/{repo}/actions/secrets/{secret}" }
    fields: { encrypted_value: { never: secret } }
operations:
  # Only a create reads these, but some clients send them with each update.
  repository.patch: { noise: [auto_init, gitignore_template, license_template] }
  label.patch: { sets: { "": null, new_name: name, name: name, color: color, description: description } }
  # Each of these makes a commit.
  file.put:
    kind: action
    routes: ["PUT /repos/{owner}/{repo}/contents/{+file}"]
    resource: repository
  # A query and a mutation look alike, so either may have changed anything, and neither is slowed.
  graphql: { kind: action, routes: ["POST /graphql"], renews: true }
  installation.token:
    kind: token
    data: true
    routes: ["POST /app/installations/{installation}/access_tokens"]
