# Grafana's HTTP API. This is laid over rest/api.yaml, which covers every other path.
resources:
  folder:
    rest: { path: "/api/folders/{uid}" }
    fields:
      title: &shown { show: true }
      description: &optional { same: [empty] }
      version: &token { ignore: token }
      updated: *token
      updatedBy: &output { ignore: output }
  dataSource:
    rest: { path: "/api/datasources/uid/{uid}" }
    fields:
      "**": *optional
      name: *shown
      type: *shown
      access: *shown
      basicAuth: &off { default: false }
      isDefault: *off
      withCredentials: *off
      jsonData: { default: {}, verbatim: true }
      secureJsonData: { never: secret }
      version: *token
      uid: *output
      orgId: *output
      accessControl: *output
      readOnly: *output
      secureJsonFields: *output
      typeLogoUrl: *output
  dashboard:
    id: api/dashboards/uid/{uid}
    fields:
      dashboard: { verbatim: true }
      dashboard.id: *output
      dashboard.version: *token
      meta.folderUid: { same: [empty], show: true }
      meta.version: *token
      meta.updated: *token
operations:
  folder.put:
    sets: { "": null, title: title, description: description }
    tokens: ["?if-match", version]
    neutral: [overwrite]
  dashboard.get:
    kind: read
    routes: ["GET /api/dashboards/uid/{uid}"]
    shows: [{ resource: dashboard }]
  # Each save adds to the dashboard's history.
  dashboard.save:
    kind: update
    routes: ["POST /api/dashboards/db"]
    resource: dashboard
    keys: { uid: dashboard.uid }
    sets: { dashboard: dashboard, folderUid: meta.folderUid }
    neutral: [overwrite, message]
    revises: dashboard.version
  query: { kind: read, data: true, routes: ["POST /api/ds/query"] }
