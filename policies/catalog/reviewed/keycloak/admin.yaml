# Keycloak's admin API. This is laid over rest/api.yaml, which covers every other path.
resources:
  realm:
    rest: { path: "/admin/realms/{realm}" }
    fields:
      "**": &optional { same: [empty] }
      # The names in these maps have words such as `token`, and are no secrets for that.
      attributes: &map { verbatim: true, default: {} }
      smtpServer.password: &secret { never: secret }
      passwordPolicy: &shown { show: true }
      sslRequired: *shown
      supportedLocales: &set { same: [set], show: true }
      enabledEventTypes: *set
      eventsListeners: *set
  client:
    rest: { path: "/admin/realms/{realm}/clients/{client}" }
    fields:
      "**": *optional
      attributes: *map
      authenticationFlowBindingOverrides: *map
      access: &output { ignore: output }
      secret: *secret
      registrationAccessToken: *secret
      clientId: *shown
      protocol: *shown
      clientAuthenticatorType: *shown
      redirectUris: *set
      webOrigins: *set
      defaultClientScopes: *set
      optionalClientScopes: *set
      protocolMappers: { key: [name], same: [set] }
      protocolMappers.config: *map
  clientScope:
    rest: { path: "/admin/realms/{realm}/client-scopes/{scope}" }
    fields: { "**": *optional, attributes: *map, name: *shown, protocol: *shown }
  mapper:
    rest: { path: "/admin/realms/{realm}/clients/{client}/protocol-mappers/models/{mapper}" }
    keys: { mapper: id }
    fields:
      config: *map
      consentRequired: { default: false }
      name: *shown
      protocol: *shown
      protocolMapper: *shown
  scopeMapper:
    like: mapper
    rest: { path: "/admin/realms/{realm}/client-scopes/{scope}/protocol-mappers/models/{mapper}" }
  role:
    rest: { path: "/admin/realms/{realm}/roles-by-id/{role}" }
    fields:
      "**": *optional
      attributes: *map
      name: *shown
      clientRole: *output
      composite: *output
      containerId: *output
  group:
    rest: { path: "/admin/realms/{realm}/groups/{group}" }
    fields: { "**": *optional, attributes: *map, name: *shown, access: *output, subGroupCount: *output }
  user:
    rest: { path: "/admin/realms/{realm}/users/{user}" }
    fields:
      "**": *optional
      attributes: *map
      credentials: *secret
      username: { same: [case] }
      email: { same: [case] }
      requiredActions: *set
      access: *output
      createdTimestamp: *output
operations:
  # These leave alone most of what they do not have.
  realm.put: &partial { sets: { "": { how: merge } }, resets: true }
  client.put: *partial
  clientScope.put: *partial
  group.put: *partial
  user.put: *partial
  # These set a password or send mail.
  user.act:
    kind: action
    resource: user
    routes:
      - PUT /admin/realms/{realm}/users/{user}/reset-password
      - PUT /admin/realms/{realm}/users/{user}/execute-actions-email
      - PUT /admin/realms/{realm}/users/{user}/send-verify-email
  token:
    kind: token
    data: true
    routes: ["POST /realms/{realm}/protocol/openid-connect/{+endpoint}"]
