# What `protected_delete` guards. docs/contributing/catalog.md explains the roles.
resources:
  cache-cluster: { role: data }
  replication-group: { role: data }
  serverless-cache: { role: data }
