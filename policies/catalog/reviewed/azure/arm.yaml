# Azure Resource Manager works by convention. The named types, here and in the files beside this one,
# add what convention cannot know.
root: subscriptions/{subscription}
fold_case: true
wire:
  # A PUT to a resource of one of these types runs something, or stores what no read shows.
  side_effects: [deploymentscript, deployment, runcommand, extension, job, run, taskrun, export, execution,
                 remediation, restorepoint, snapshot, backup, secret, namedvalue, sourcecontrol, config,
                 failover, trigger, containergroup]
conventions:
  get: { neutral: ["?$expand"] }
  list:
    neutral: ["?$expand", "?$top"]
    filters: ["?$filter"]
    pages: { token: ["?$skiptoken", "?$skipToken", "?skipToken"], next: [nextLink] }
  # A parent's body may hold its children, and a child's fields show in its parent.
  patch: { wide: true }
  # A PUT creates.
  create: false
resources:
  resource:
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}", list: value }
    keys: { name: name }
    health: { at: properties.provisioningState, settled: [Succeeded], failed: [Failed, Canceled], optional: true }
    tags: tags
    fields:
      id: { ignore: output }
      name: { ignore: output, same: [case] }
      type: { ignore: output, same: [case] }
      systemData: { ignore: bookkeeping }
      "**.etag": &token { ignore: token }
      "**.eTag": *token
      "**.provisioningState": { ignore: output }
      "**.resourceGuid": { ignore: output }
      "**.timeCreated": { ignore: output }
      "**.instanceView": { ignore: output }
      # Each provider has its own names for these two times.
      properties.createdAt: { ignore: output }
      properties.createdDate: { ignore: output }
      properties.createdOn: { ignore: output }
      properties.createdTime: { ignore: output }
      properties.creationDate: { ignore: output }
      properties.creationTime: { ignore: output }
      properties.changedTime: { ignore: bookkeeping }
      properties.lastModifiedAt: { ignore: bookkeeping }
      properties.lastModifiedTime: { ignore: bookkeeping }
      properties.modifiedDate: { ignore: bookkeeping }
      properties.updatedAt: { ignore: bookkeeping }
      properties.updatedOn: { ignore: bookkeeping }
      # What is left of it once the read-only fields are gone.
      properties: { default: {} }
      identity.principalId: { ignore: output }
      identity.tenantId: { ignore: output }
      identity.type: &enum { same: [case, spacing], show: true }
      identity.userAssignedIdentities.*.principalId: { ignore: output }
      identity.userAssignedIdentities.*.clientId: { ignore: output }
      "**": { key: [name] }
      "**.id": { same: [case], show: true }
      "**.tags": { verbatim: true, whole: true, default: {} }
      "**.forceUpdateTag": { never: force }
      # Marked by name, so that they stay hidden below a field that is shown.
      "**.adminPassword": &secret { never: secret }
      "**.authorizationKey": *secret
      "**.clientSecret": *secret
      "**.connectionString": *secret
      "**.customData": *secret
      "**.password": *secret
      "**.primaryKey": *secret
      "**.protectedSettings": *secret
      "**.secondaryKey": *secret
      "**.secret": *secret
      "**.secureValue": *secret
      "**.sharedKey": *secret
      "**.userData": *secret
      "**.contentLink": &pointer { never: pointer }
      "**.fileUris": *pointer
      "**.image": *pointer
      "**.keyVaultSecretId": *pointer
      "**.keyVaultUrl": *pointer
      "**.linuxFxVersion": *pointer
      "**.packageUri": *pointer
      "**.publishContentLink": *pointer
      "**.scriptUri": *pointer
      "**.templateLink": *pointer
      "**.createMode": { never: write_only }
      location: *enum
      kind: *enum
      sku: { show: true }
      sku.name: *enum
      zones: { same: [set, empty], show: true }
  child:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}" }
    keys: { name2: name }
  grandchild:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}/{type3}/{name3}" }
    keys: { name3: name }
  greatGrandchild:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/{provider}/{type}/{name}/{type2}/{name2}/{type3}/{name3}/{type4}/{name4}" }
    keys: { name4: name }
  subscriptionResource:
    like: resource
    rest: { path: "/subscriptions/{subscription}/providers/{provider}/{type}/{name}" }
  resourceGroup:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}" }
    keys: { group: name }

  storageAccount:
    like: resource
    rest: { path: "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.storage/storageaccounts/{name}" }
    fields:
      sku.tier: { ignore: output }
      properties.keyCreationTime: { ignore: output }
      properties.primaryEndpoints: { ignore: output }
      properties.primaryLocation: { ignore: output }
      properties.statusOfPrimary: { ignore: output }
      properties.privateEndpointConnections: { ignore: output }
      properties.secondaryEndpoints: { ignore: output }
      properties.secondaryLocation: { ignore: output }
      properties.statusOfSecondary: { ignore: output }

operations:
  # A template may change any resource of the subscription.
  deployment.put:
    kind: action
    routes:
      - PUT /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.resources/deployments/{name}
      - PUT /subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.resources/deploymentstacks/{name}
      - PUT /subscriptions/{subscription}/providers/microsoft.resources/deployments/{name}
      - PUT /subscriptions/{subscription}/providers/microsoft.resources/deploymentstacks/{name}
